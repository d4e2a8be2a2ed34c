package textfile

import "testing"

func TestConflictSides(t *testing.T) {
	const text = "a\n=======\n<<<<<<< HEAD\nb\n||||||| base\nc\n=======\nd\n>>>>>>> other\ne\n"
	if line := ConflictLine(text); line != 3 {
		t.Errorf("the conflict is on line %d", line)
	}
	if ours, theirs := ConflictSides(text); ours != "a\n=======\nb\ne\n" || theirs != "a\n=======\nd\ne\n" {
		t.Errorf("the sides are %q and %q", ours, theirs)
	}
	if line := ConflictLine("Title\n=======\n  <<<<<<< indented\n<<: *merge\n"); line != 0 {
		t.Errorf("found a conflict on line %d", line)
	}
}
