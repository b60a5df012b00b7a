package english

import "strings"

// StopWords are those that Lance 14 drops. It must not be changed.
var StopWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`
		a about above after again against all am an and any are as at be because been before being below between both but by
		can did do does doing down during each few for from further had has have having he her here hers herself him himself
		his how i if in into is it its itself just me more most my myself now of off on once only or other our ours ourselves
		out over own re same she should so some such than that the their theirs them themselves then there these they this
		those through to too under until up very was we were what when where which while who whom why will with you your
		yours yourself yourselves
		he'd he'll he's i'd i'll i'm i've it'd it'll it's she'd she'll she's should've that'll they'd they'll they're they've
		we'd we'll we're we've you'd you'll you're you've`) {
		words[word] = true
	}
	return words
}()
