package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// interruptOr returns the interrupt if there has been one, and else err. It is for commands
// that only read: once cut short, their errors would blame whatever was being read.
func interruptOr(ctx context.Context, err error) error {
	return cmp.Or(context.Cause(ctx), err)
}

// notFromInterrupt returns the errors that stand in their own right after ctx has ended. They
// are text by now, as they may have come from the daemon.
func notFromInterrupt(ctx context.Context, lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return strings.Contains(line, context.Cause(ctx).Error()) || strings.Contains(line, ctx.Err().Error())
	})
}
