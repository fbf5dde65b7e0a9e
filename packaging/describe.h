/* The command line's tables of commands and options, written out for other programs. */
#pragma once

/* The sections of akin(1) that list options and commands, as roff. */
void describe_manual(void);
/* The variables that completion/akin.bash reads. */
void describe_completion(void);
