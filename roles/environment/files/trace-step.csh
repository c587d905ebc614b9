# Runs before each line of tcsh's startup. It starts a process only if a file or a variable has changed.
if (! $?_ssd_seen) exit
set _ssd_now = ()
foreach _ssd_each (/proc/$$/fd/*)
    @ _ssd_value = -I $_ssd_each
    set _ssd_now = ($_ssd_now $_ssd_value)
end
foreach _ssd_each ($_ssd_names)
    eval 'set _ssd_value = $?'$_ssd_each
    if ($_ssd_value) eval 'set _ssd_now = ($_ssd_now:q = $'$_ssd_each':q)'
end
set _ssd_now = "$_ssd_now:q"
if ($_ssd_now:q == $_ssd_seen:q) exit
set _ssd_seen = $_ssd_now:q _ssd_event = step
_ssd_report
if ($_SSD_STATE:q != over) exit

if ("`alias precmd`" =~ *trace-step.csh) unalias precmd
if ("`alias postcmd`" =~ *trace-step.csh) unalias postcmd
alias DBG_ECHO :
alias DBG_INDENT_FUNC :
alias DBG_RESET_DELTA_TIMER :
unalias _ssd_report
unsetenv _SSD_*
unset _ssd_*
