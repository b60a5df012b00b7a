package funcs

import (
	"fmt"
	"math/rand/v2"

	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
)

func init() {
	rule("typeof", 1, 1, func(args []Arg) (*Bound, error) {
		name := vec.One(text, types.Name(args[0].Type))
		return bound(text, func(*Call) (*vec.Vec, error) { return name, nil }, args[0].Type)
	})
	def("random", double, func(c *Call) (*vec.Vec, error) {
		return rows(c, func(int) (float64, error) { return rand.Float64(), nil })
	}).Volatile = true
	def("uuid gen_random_uuid uuidv4", text, func(c *Call) (*vec.Vec, error) {
		return rows(c, func(int) (string, error) {
			a, b := rand.Uint64(), rand.Uint64()
			return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>50|0x8000, b&(1<<48-1)), nil
		})
	}).Volatile = true
	def("error", types.Null, try1(func(message string) (bool, error) { return false, invalid("%s", message) }), text).Volatile = true
}
