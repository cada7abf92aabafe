package policy

import (
	"fmt"
	"runtime/debug"
)

// PanicError is a panic that was kept from ending the program.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("a bug in scalesync, please report it: %v", e.Value)
}

// Recover runs work, and returns a panic in it as a *PanicError. It goes around
// whatever handles one resource's values, so that they can fail only that resource.
func Recover(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return work()
}
