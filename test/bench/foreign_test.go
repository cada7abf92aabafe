package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// repeated returns 16 MiB of numbered parts between a head and a tail.
func repeated(head, part, separator, tail string) string {
	var text strings.Builder
	text.WriteString(head)
	for i := 0; text.Len() < 16<<20; i++ {
		if i > 0 {
			text.WriteString(separator)
		}
		text.WriteString(strings.ReplaceAll(part, "NUMBER", strconv.Itoa(i)))
	}
	return text.String() + tail
}

// foreignFiles returns the names and contents of files that declare nothing.
func foreignFiles(shape string) (files []string) {
	const (
		panel   = `{"id":NUMBER,"type":"graph","gridPos":{"h":8,"w":12},"targets":[{"expr":"up{job=\"a\/b\"}"}]}`
		service = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"s-NUMBER"},"spec":{"ports":[{"port":80}]}}`
		field   = "          fieldNUMBER:\n            description: A text that goes on\n              in a second line.\n            type: string\n"
		crd     = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: tNUMBER.example.com\nspec:\n  versions:\n  - schema:\n      openAPIV3Schema:\n        properties:\n"
	)
	switch shape {
	case "json":
		return []string{"big.json", repeated("{\n  \"panels\": [\n    ", strings.ReplaceAll(panel, `,"`, ",\n     \""), ",\n    ", "\n  ]\n}\n")}
	case "minified":
		return []string{"big.json", repeated(`{"spec":{"panels":[`, panel, ",", `]},"apiVersion":"example.com/v1","kind":"Dashboard"}`)}
	case "array":
		return []string{"big.json", repeated("[", service, ",", "]")}
	case "yaml":
		return []string{"big.yaml", repeated(crd, field, "", "")}
	case "bundle":
		definition := crd
		for i := range 4000 {
			definition += strings.ReplaceAll(field, "NUMBER", strconv.Itoa(i))
		}
		return []string{"big.yaml", repeated("", definition, "---\n", "")}
	case "list":
		return []string{"big.yaml", repeated("apiVersion: v1\nitems:\n", "- apiVersion: v1\n  kind: Service\n  metadata:\n    name: s-NUMBER\n", "", "kind: List\n")}
	}
	for i := range 8 {
		files = append(files, fmt.Sprintf("big-%d.json", i), repeated(fmt.Sprintf(`{"id":%d,"panels":[`, i), panel, ",", "]}"))
	}
	return files
}

// BenchmarkForeignFiles reports what large files of other kinds add to the peak memory.
func BenchmarkForeignFiles(b *testing.B) {
	w, _ := ownFleet(b, 100)
	peaks := func() (daemon float64, diff cost) {
		running := w.Start()
		w.Run(0, "sync")
		daemon = peakMegabytes(w, running)
		running.Stop()
		return daemon, measure(w, "diff", w.Repo.Dir)
	}
	daemonAlone, diffAlone := peaks()
	for _, shape := range []string{"json", "minified", "array", "yaml", "bundle", "list", "eight"} {
		b.Run(shape, func(b *testing.B) {
			files := foreignFiles(shape)
			w.Commit(files...)
			daemon, diff := peaks()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(daemon-daemonAlone, "daemon-extra-MB")
			b.ReportMetric(diff.megabytes-diffAlone.megabytes, "diff-extra-MB")
			b.ReportMetric(diff.cpu.Seconds(), "diff-cpu-s")
			for i := 1; i < len(files); i += 2 {
				files[i] = "{}"
			}
			w.Commit(files...)
		})
	}
}
