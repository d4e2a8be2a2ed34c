package vmalert

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/platform/measure"
)

// A step is a query in one of Grafana's rules, or an expression over other steps.
type step struct {
	ID     string `yaml:"refId"`
	Source string `yaml:"datasourceUid"`
	Range  struct {
		From int `yaml:"from"`
		To   int `yaml:"to"`
	} `yaml:"relativeTimeRange"`
	Model struct {
		Query   string `yaml:"expr"`
		Instant bool   `yaml:"instant"`
		Range   bool   `yaml:"range"`

		Type       string `yaml:"type"`
		Expression string `yaml:"expression"`
		Reducer    string `yaml:"reducer"`
		Conditions []struct {
			Evaluator evaluator  `yaml:"evaluator"`
			Recovery  *evaluator `yaml:"unloadEvaluator"`
		} `yaml:"conditions"`
	} `yaml:"model"`
}

type evaluator struct {
	Type   string    `yaml:"type"`
	Limits []float64 `yaml:"params"`
}

// expressions is Grafana's data source for the steps that are no query.
const expressions = "__expr__"

// maxVisits ends the translation of steps that name each other in a circle.
const maxVisits = 100

// thresholds holds each kind of threshold as a condition on a value, and one limit or two.
var thresholds = map[string]string{
	"gt": "VALUE > LOW", "lt": "VALUE < LOW", "gte": "VALUE >= LOW", "lte": "VALUE <= LOW",
	"eq": "VALUE == LOW", "ne": "VALUE != LOW",
	"within_range":           "(VALUE > LOW) < HIGH",
	"within_range_included":  "(VALUE >= LOW) <= HIGH",
	"outside_range":          "(VALUE < LOW) or (VALUE > HIGH)",
	"outside_range_included": "(VALUE <= LOW) or (VALUE >= HIGH)",
}

// rollups holds the function for each reducer whose result does not depend on how many points Grafana asks for.
var rollups = map[string]string{
	"last": "last_over_time", "min": "min_over_time", "max": "max_over_time",
	"mean": "avg_over_time", "median": "median_over_time",
}

// A pipeline turns a rule's steps into one query of MetricsQL.
type pipeline struct {
	steps []step
	// query is the one step that reads the store. The series of two would be paired differently from Grafana's.
	query  *step
	visits int
}

func (p *pipeline) find(id string) (*step, error) {
	i := slices.IndexFunc(p.steps, func(s step) bool { return s.ID == strings.TrimPrefix(id, "$") })
	if i < 0 {
		return nil, fmt.Errorf("it has no query or expression %q", id)
	}
	if p.visits++; p.visits > maxVisits {
		return nil, errors.New("its expressions go round in a circle")
	}
	return &p.steps[i], nil
}

// condition returns the query for the series on which a step is true.
func (p *pipeline) condition(id string) (string, error) {
	s, err := p.find(id)
	if err != nil {
		return "", err
	}
	var query string
	switch isExpression := s.Source == expressions; {
	case isExpression && s.Model.Type == "threshold":
		query, err = p.threshold(s)
	case isExpression && s.Model.Type == "math":
		query, err = p.math(s, p.truth)
	default:
		query, err = p.value(id)
		query += " != 0"
	}
	if err == nil && p.query == nil {
		err = errors.New("its condition reads no query")
	}
	return query, err
}

// value returns the query, in brackets, for a step's number in each series.
func (p *pipeline) value(id string) (string, error) {
	s, err := p.find(id)
	switch {
	case err != nil:
		return "", err
	case s.Source != expressions:
		return p.read(s, "")
	case s.Model.Type == "math":
		return p.math(s, p.number)
	case s.Model.Type != "reduce":
		return "", fmt.Errorf("only Grafana can evaluate its %s expression %s", s.Model.Type, s.ID)
	case rollups[s.Model.Reducer] == "":
		return "", fmt.Errorf("only Grafana can evaluate its reducer %q", s.Model.Reducer)
	}
	input, err := p.find(s.Model.Expression)
	if err != nil {
		return "", err
	}
	if input.Source == expressions {
		return p.value(input.ID)
	}
	return p.read(input, rollups[s.Model.Reducer])
}

// read returns a query's value. A query over a range of time has one only through a rollup.
func (p *pipeline) read(s *step, rollup string) (string, error) {
	isInstant := s.Model.Instant && !s.Model.Range
	switch {
	case s.Source != measure.MetricsUID:
		return "", fmt.Errorf("it queries %q, and vmalert reads only %s", s.Source, measure.MetricsUID)
	case p.query != nil && p.query != s:
		return "", errors.New("it has more than one query; join them into one")
	case strings.TrimSpace(s.Model.Query) == "":
		return "", fmt.Errorf("its query %s has no expr", s.ID)
	case strings.Contains(s.Model.Query, "$__"):
		return "", fmt.Errorf("its query %s has a variable of Grafana's; write the duration out", s.ID)
	case !isInstant && rollup == "":
		return "", fmt.Errorf("its query %s is over a range of time; reduce it first, or make it instant", s.ID)
	}
	p.query = s
	query := enclose(s.Model.Query)
	if !isInstant {
		query = fmt.Sprintf("%s(%s[%ds:%s])", rollup, query, s.Range.From-s.Range.To, interval)
	}
	if s.Range.To > 0 {
		query = fmt.Sprintf("(%s offset %ds)", query, s.Range.To)
	}
	return query, nil
}

// enclose puts brackets round a query, which may end in a comment.
func enclose(query string) string {
	if strings.Contains(query, "#") {
		query += "\n"
	}
	return "(" + query + ")"
}

func (p *pipeline) threshold(s *step) (string, error) {
	if len(s.Model.Conditions) != 1 {
		return "", fmt.Errorf("its threshold %s needs one condition", s.ID)
	}
	if s.Model.Conditions[0].Recovery != nil {
		return "", errors.New("only Grafana has a recovery threshold; use keepFiringFor")
	}
	test := s.Model.Conditions[0].Evaluator
	form, limits := thresholds[test.Type], 1
	if strings.Contains(form, "HIGH") {
		limits = 2
	}
	if form == "" || len(test.Limits) < limits {
		return "", fmt.Errorf("its threshold %s needs a type such as gt, and that type's params", s.ID)
	}
	value, err := p.value(s.Model.Expression)
	low, high := fmt.Sprint(test.Limits[0]), fmt.Sprint(test.Limits[limits-1])
	return strings.NewReplacer("VALUE", value, "LOW", low, "HIGH", high).Replace(form), err
}

var stepName = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)

// namePrefix makes an identifier of a step's name. With that, what can be translated of Grafana's math is valid Go.
const namePrefix = "step_"

var errMath = errors.New("its math has more than + - * / %, comparisons, && and ||")

func (p *pipeline) math(s *step, translate func(ast.Expr) (string, error)) (string, error) {
	text := stepName.ReplaceAllString(strings.ReplaceAll(s.Model.Expression, "\n", " "), namePrefix+"$1$2")
	parsed, err := parser.ParseExpr(text)
	if err != nil {
		return "", errMath
	}
	return translate(parsed)
}

// truth returns the query for the series on which some math is true.
func (p *pipeline) truth(e ast.Expr) (string, error) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		query, err := p.condition(strings.TrimPrefix(e.Name, namePrefix))
		return "(" + query + ")", err
	case *ast.BinaryExpr:
		switch e.Op {
		case token.LAND:
			return binary(e, "and", p.truth)
		case token.LOR:
			return binary(e, "or", p.truth)
		case token.LSS, token.GTR, token.LEQ, token.GEQ, token.EQL, token.NEQ:
			return binary(e, e.Op.String(), p.number)
		default: // it is a number
		}
	}
	query, err := p.number(e)
	return "(" + query + " != 0)", err
}

func (p *pipeline) number(e ast.Expr) (string, error) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return p.value(strings.TrimPrefix(e.Name, namePrefix))
	case *ast.BasicLit:
		if e.Kind == token.INT || e.Kind == token.FLOAT {
			return e.Value, nil
		}
	case *ast.UnaryExpr:
		if e.Op == token.SUB {
			operand, err := p.number(e.X)
			return "(-" + operand + ")", err
		}
	case *ast.BinaryExpr:
		if slices.Contains([]token.Token{token.ADD, token.SUB, token.MUL, token.QUO, token.REM}, e.Op) {
			return binary(e, e.Op.String(), p.number)
		}
	}
	return "", errMath
}

func binary(e *ast.BinaryExpr, operator string, operand func(ast.Expr) (string, error)) (string, error) {
	left, err := operand(e.X)
	if err != nil {
		return "", err
	}
	right, err := operand(e.Y)
	return "(" + left + " " + operator + " " + right + ")", err
}
