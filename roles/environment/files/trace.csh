# Traces tcsh's startup from the postcmd alias, which runs before each line. tcsh has no call stack to
# look at, but keeps each file open while it reads it.
alias _ssd_report 'set _ssd_reply = ("`/bin/bash --norc -p /etc/clustertool/startup/trace-csh.bash $$ $_ssd_event`"); setenv _SSD_STATE $_ssd_reply[1]:q'
set _ssd_event = begin _ssd_seen = ""
_ssd_report
set _ssd_names = ($_ssd_reply[2-])

alias DBG_ECHO 'set _ssd_words = (\!*); setenv _SSD_TEXT "$_ssd_words"; set _ssd_event = echo; _ssd_report'
alias DBG_INDENT_FUNC 'set _ssd_event = \!:1; _ssd_report'
alias DBG_RESET_DELTA_TIMER 'set _ssd_event = reset; _ssd_report'
if ($?prompt) alias precmd source /etc/clustertool/startup/trace-step.csh
alias postcmd source /etc/clustertool/startup/trace-step.csh
