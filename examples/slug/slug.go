// Package slug turns titles into names that are safe in a URL.
package slug

import (
	"regexp"
	"strings"
)

var word = regexp.MustCompile(`[a-z0-9]+`)

// Make joins the words of a title with hyphens, in lower case.
func Make(title string) string {
	return strings.Join(word.FindAllString(strings.ToLower(title), -1), "-")
}
