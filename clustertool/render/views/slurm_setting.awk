# Usage: awk -v name=SETTING -v file=PATH -f THIS
# Prints a setting of one of Slurm's files as Slurm reads it: in any case, through Include, the last one winning.
function read(path,    line, words, count, i, at) {
    if (path in reading) return
    reading[path] = 1
    while ((getline line < path) > 0) {
        gsub(/\\\\/, "\002", line)
        gsub(/\\#/, "\001", line)
        sub(/#.*/, "", line)
        gsub(/\\/, "", line)
        gsub(/\001/, "#", line)
        gsub(/\002/, "\\", line)
        gsub(/[ \t]*=[ \t]*/, "=", line)
        count = split(line, words, /[ \t\r]+/)
        for (i = 1; i <= count; i++) {
            if (tolower(words[i]) == "include") {
                gsub(/%c/, found["clustername"], words[++i])
                read(words[i] ~ /^\// ? words[i] : folder words[i])
            } else if (at = index(words[i], "=")) {
                found[tolower(substr(words[i], 1, at - 1))] = substr(words[i], at + 1)
            }
        }
    }
}

BEGIN {
    folder = file
    sub(/[^\/]*$/, "", folder)
    read(file)
    value = found[tolower(name)]
    if (value ~ /^".*"$/) value = substr(value, 2, length(value) - 2)
    printf "%s", value
}
