#include "textflag.h"

// The barrier keeps the reading from moving ahead of earlier instructions.
TEXT ·counter(SB), NOSPLIT, $0-8
	ISB  $15
	MRS  CNTVCT_EL0, R0
	MOVD R0, ret+0(FP)
	RET
