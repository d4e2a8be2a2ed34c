package logs

import (
	"strings"
	"testing"
)

func TestQueueIsBoundedAndFair(t *testing.T) {
	for name, text := range map[string]string{"empty lines": "", "long lines": strings.Repeat("x", maxLine)} {
		t.Run(name, func(t *testing.T) {
			q := newQueue()
			loud := Line{Name: "loud", Text: text}
			pushed := 2 * queueBytes / cost(loud)
			q.push(Line{Name: "early", Text: "one"})
			for range pushed {
				q.push(loud)
			}
			q.push(Line{Name: "late", Text: "one"})
			q.close()

			var names []string
			kept := 0
			for batch := q.take(); batch != nil; batch = q.take() {
				for _, c := range batch {
					names = append(names, c.lane.name)
					if c.lane.name == loud.Name {
						kept += len(c.lines)
					}
				}
			}
			equal(t, "the first batch", []string{"early", "loud", "late"}, names[:3])
			equal(t, "dropped", pushed-kept, int(q.dropped.Load()))
			if kept*cost(loud) > queueBytes {
				t.Errorf("the queue held %d bytes", kept*cost(loud))
			}
		})
	}
}
