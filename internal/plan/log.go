package plan

// DiscardedLine is a line that the local target leaves out of every log. It serves a program whose lines can be
// reworded but not turned off.
const DiscardedLine = "croft: discard this line"
