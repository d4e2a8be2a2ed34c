package installers

import "testing"

func TestVariableWhoseNameIsNotUTF8(t *testing.T) {
	const name = "\xfcbrig"
	step := document{text: "cat <<EOF > ${" + name + "}\nEOF\nkubectl apply -f ${" + name + "}\n"}
	r := resolver{file: &file{name: "install.sh"}, step: step}
	if !r.isWrittenInPlace(name) {
		t.Error("the file that the here-document writes was not recognised")
	}
}
