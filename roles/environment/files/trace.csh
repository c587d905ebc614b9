# Traces tcsh's startup from the postcmd alias, which runs before each line. tcsh has no call stack to
# look at, but keeps each file open while it reads it.
#
# That alias may use neither `source` nor `eval`, so it is a single line, on which `@ status = ...` stands
# in for `if`. It starts a process only when the open files or the watched variables have changed.
alias _ssd_report 'set _ssd_reply = ("`/bin/bash --norc -p /etc/clustertool/startup/trace-csh.bash $$ $_ssd_event`") && setenv _SSD_STATE $_ssd_reply[1]:q'
set _ssd_event = begin _ssd_seen = x _ssd_look = 'set _ssd_now = x'
_ssd_report

foreach _ssd_each (6 7 8 9 10 11 12 13 14 20 21 22 23 24 25)
    set _ssd_look = $_ssd_look:q'; @ _ssd_inode = -I /proc/$$/fd/'$_ssd_each'; set _ssd_now = $_ssd_now,$_ssd_inode'
end
foreach _ssd_each ($_ssd_reply[2-])
    set _ssd_look = $_ssd_look:q'; @ status = $?'$_ssd_each' - 1 && set _ssd_now = $_ssd_now:q,'$_ssd_each'=$'$_ssd_each':q'
end
alias _ssd_look $_ssd_look:q
alias _ssd_tell '@ status = ($_ssd_now:q == $_ssd_seen:q) && set _ssd_seen = $_ssd_now:q _ssd_event = step && _ssd_report'
alias _ssd_stop 'if ("`alias precmd`" == _ssd_step) unalias precmd && if ("`alias postcmd`" == _ssd_step) unalias postcmd && alias DBG_ECHO : && alias DBG_INDENT_FUNC : && alias DBG_RESET_DELTA_TIMER : && unalias _ssd_* && unsetenv _SSD_* && unset _ssd_*'
alias _ssd_step '_ssd_look; _ssd_tell; @ status = ($_SSD_STATE:q != over) && _ssd_stop'

alias DBG_ECHO 'set _ssd_words = (\!*); setenv _SSD_TEXT "$_ssd_words"; set _ssd_event = echo; _ssd_report'
alias DBG_INDENT_FUNC 'set _ssd_event = \!:1; _ssd_report'
alias DBG_RESET_DELTA_TIMER 'set _ssd_event = reset; _ssd_report'
if ($?prompt) alias precmd _ssd_step
alias postcmd _ssd_step
