# An SSH session that pam_slurm_adopt has put into an idev job takes up where idev was typed.
if ($?SLURM_JOB_ID && ! $?IDEV_JOB_ID) then
    if (-o "/var/spool/idev/$SLURM_JOB_ID/saved") then
        # csh's eval would lose the newlines in a value.
        set _idev_script = "/var/spool/idev/$SLURM_JOB_ID/csh.$$"
        /usr/local/libexec/clustertool/idev-session restore csh $$ >! "$_idev_script" && source "$_idev_script"
        /bin/rm -f "$_idev_script"
        unset _idev_script
        if ($?IDEV_JOB_ID) set _clustertool_nested
    endif
endif
