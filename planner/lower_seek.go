package planner

import (
	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/exec/scan"
)

// seek lets the right side's keys narrow a scan on the left, by the first key
// that has an index, if the join has no use for left rows without a match.
func (l *lowering) seek(spec *rel.JoinSpec) error {
	if spec.Kind != rel.InnerJoin && spec.Kind != rel.RightJoin && spec.Kind != rel.SemiJoin {
		return nil
	}
	for i, key := range spec.LeftKeys {
		if spec.NullSafe[i] {
			continue
		}
		seeker, err := scan.NewSeeker(l.ctx, spec.Left, key)
		if err != nil {
			return err
		} else if seeker != nil {
			spec.Seeker, spec.SeekKey = seeker, i
			break
		}
	}
	return nil
}
