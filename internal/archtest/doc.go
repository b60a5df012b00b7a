// Package archtest holds the import order of the project's packages as a test.
package archtest
