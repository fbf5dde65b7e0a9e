# Turns `akind --help` into the description and the options of akind(8).

NR == 1 { print ".SH DESCRIPTION"; next }
/^Settings/ { exit }
/^$/ { next }

/^  -/ {
    if (!options++)
        print ".SH OPTIONS"
    split(substr($0, 3), column, /  +/)
    print ".TP\n\\fB" escaped(column[1]) "\\fR"
    if (column[2] != "")
        print escaped(column[2])
    next
}

{ sub(/^ +/, ""); print escaped($0) }
