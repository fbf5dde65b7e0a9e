# Turns config/akind.conf into akind.conf(5). A comment explains the keys that follow it.

function end_entry() {
    if (keys != "")
        printf ".TP\n%s\n%s", keys, comment
    keys = comment = ""
}

/^\[/ { end_entry(); if (!sections++) print ".SH SETTINGS"; print ".SS " $0; next }
/^$/ { end_entry(); next }

!sections && $0 == "#" { print ".PP"; next }
!sections { sub(/this file/, "the source tree's copy"); if (NR > 1) print escaped(substr($0, 3)); next }

/^#/ { if (keys != "") end_entry(); comment = comment escaped(substr($0, 3)) "\n"; next }
{ keys = keys (keys == "" ? "" : ", ") "\\fB" $1 "\\fR\\ =\\ " escaped($3) }

END { end_entry() }
