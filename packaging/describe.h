/* The command line's tables of commands and options, written out for other programs. */
#pragma once

/* Prints the sections of akin(1) that list options and commands, as roff. */
void describe_manual(void);
/* Prints the variables that completion/akin.bash reads. */
void describe_completion(void);
