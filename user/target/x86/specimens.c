#include "target/code.h"

void specimen_emulated(void);
void specimen_stepped(void);

/* The kernel emulates a nop and steps a ret. The unwind entries let the decoder find them. */
__asm__(".pushsection .text\n"
        "specimen_emulated: .cfi_startproc; nop; ret; .cfi_endproc\n"
        "specimen_stepped: .cfi_startproc; ret; .cfi_endproc\n"
        ".popsection");

void (*const code_specimens[])(void) = {specimen_emulated, specimen_stepped};
