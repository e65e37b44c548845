package repl

import (
	"encoding/xml"
	"io"
	"strings"

	"weft/bindings"
	"weft/lib/files"
)

type junitSuites struct {
	XMLName  xml.Name     `xml:"testsuites"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Suites   []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (a *app) writeJUnit(path string, tested []testedFile) error {
	var all junitSuites
	for _, file := range tested {
		suite := junitSuite{Name: file.path, Tests: len(file.results), Failures: file.failures()}
		for _, result := range file.results {
			one := junitCase{Name: result.Name, Class: file.path}
			if result.Err != nil {
				headline, _, _ := strings.Cut(result.Err.Error(), "\n")
				one.Failure = &junitFailure{headline, bindings.Describe(result.Err)}
			}
			suite.Cases = append(suite.Cases, one)
		}
		all.Suites, all.Tests, all.Failures = append(all.Suites, suite), all.Tests+suite.Tests, all.Failures+suite.Failures
	}
	return files.Write(a.FS, path, func(w io.Writer) error {
		body, err := xml.MarshalIndent(all, "", "  ")
		if err == nil {
			_, err = io.WriteString(w, xml.Header+string(body)+"\n")
		}
		return err
	})
}
