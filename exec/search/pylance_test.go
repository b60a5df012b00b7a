package search

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type pylanceCase struct {
	Table, Stage, Metric string
	Version              uint64
	K, Probes            int64
	RefineFactor         *int64   `json:"refine_factor"`
	MaxPrice             *float64 `json:"max_price"`
	UseIndex             *bool    `json:"use_index"`
	FastSearch           bool     `json:"fast_search"`
	Answers              []answer
}

func pylanceCases(t testing.TB) (queries [][]float32, cases []pylanceCase) {
	text, err := os.ReadFile(filepath.Join(fixtures(t), "cases.json"))
	check(t, err)
	check(t, json.Unmarshal(text, &struct {
		Queries *[][]float32
		Cases   *[]pylanceCase
	}{&queries, &cases}))
	return queries, cases
}

func TestNeighboursArePylances(t *testing.T) {
	root := fixtures(t)
	queries, cases := pylanceCases(t)
	var allSame, allWanted int
	for _, c := range cases {
		t.Run(fmt.Sprintf("%s/%s", c.Table, c.Stage), func(t *testing.T) {
			spec := specOf(t, root, c.Table, c.Version, queries...)
			spec.Options = Options{
				Metric: c.Metric, K: &c.K, NProbes: &c.Probes, MaxNProbes: &c.Probes,
				RefineFactor: c.RefineFactor, FastSearch: c.FastSearch, NoIndex: c.UseIndex != nil,
			}
			if c.MaxPrice != nil {
				spec = where(t, spec, "price", "<", *c.MaxPrice)
			}
			plan := operators(t, spec)
			if indexed := c.Stage != "unindexed" && c.UseIndex == nil; indexed != strings.Contains(plan, "IvfSearch") {
				t.Errorf("the plan is %s", plan)
			}
			scale := float32(1)
			if c.Table == "ivf_pq_cosine" && strings.Contains(plan, "IvfSearch") && !strings.Contains(plan, "Refine") {
				scale = 0.5 // pylance doubles its estimates of cosine distance
			}
			same, wanted := 0, 0
			for q, got := range run(t, spec) {
				want := c.Answers[q]
				if len(got.IDs) != len(want.IDs) || !slices.IsSorted(got.Distances) {
					t.Fatalf("query %d: got %v, want %v", q, got, want)
				}
				wanted += len(want.IDs)
				for i, id := range want.IDs {
					if at := slices.Index(got.IDs, id); at >= 0 {
						same++
						if !near(got.Distances[at], scale*want.Distances[i]) {
							t.Fatalf("query %d: row %d is at %v, want %v", q, id, got.Distances[at], scale*want.Distances[i])
						}
					} else if near(got.Distances[len(got.IDs)-1], scale*want.Distances[i]) {
						same++ // of rows that tie, either may take the last place
					}
				}
			}
			if 100*same < 99*wanted {
				t.Errorf("%d of %d neighbours are pylance's", same, wanted)
			}
			allSame, allWanted = allSame+same, allWanted+wanted
		})
	}
	if allWanted == 0 {
		t.Fatal("no neighbours were compared")
	}
	t.Logf("%d of %d neighbours are pylance's, in %d cases", allSame, allWanted, len(cases))
}
