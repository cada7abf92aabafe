package testenv

import (
	"os/exec"
)

// StartMoto starts moto, an independent imitation of AWS, and returns its
// endpoint. The error is ErrNotInstalled when no working moto_server is on PATH.
func StartMoto() (url string, stop func(), err error) {
	const program = "moto_server"
	port, err := freePort()
	if err != nil {
		return "", nil, err
	}
	url = "http://127.0.0.1:" + port
	stop, err = startServer(program, url+"/moto-api/", "-H", "127.0.0.1", "-p", port)
	if err != nil {
		// A Python version manager's shim is on PATH even with nothing behind it.
		if exec.Command(program, "--help").Run() != nil {
			err = notInstalled(program)
		}
		return "", nil, err
	}
	return url, stop, nil
}
