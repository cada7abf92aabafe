// Command settings prints a settings file as JSON, with its defaults filled in. It
// is compiled into both the release's source and this build's.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/config"
)

func main() {
	settings, err := config.Load(os.Args[1], new(pflag.FlagSet))
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(settings)
	}
	if err != nil {
		log.Fatal(err)
	}
}
