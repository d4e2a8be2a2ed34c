package infisical

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/croft/croft/internal/plan"
	store "github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/spec"
)

// policies hold each namespace to its tier. The platform's and the nodes' operators share one identity, so Infisical
// itself would give any of them another's folder.
func policies(project spec.Secrets, g *plan.Graph, all []tier) []plan.Object {
	// A label on the namespace would do too, but then whoever may edit a namespace could change its tier.
	var operators, folders strings.Builder
	for _, t := range all {
		fmt.Fprintf(&folders, "  %q: %q,\n", t.name, t.folder)
		for _, namespace := range t.namespaces(g, all) {
			fmt.Fprintf(&operators, "  %q: %q,\n", namespace, t.name)
		}
	}
	tiers := admissionv1.Variable{Name: "folders", Expression: "{\n" + folders.String() + "}"}

	secrets := policy("infisical-tiers", []string{"infisicalstaticsecrets"}, []admissionv1.Variable{
		tiers,
		{Name: "operators", Expression: "{\n" + operators.String() + "}"},
		{Name: "operator", Expression: "variables.operators[request.namespace]"},
		{Name: "folder", Expression: "variables.folders[variables.operator]"},
	}, []admissionv1.Validation{{
		Expression: "request.namespace in variables.operators",
		Message:    "this namespace is in no tier",
	}, {
		// The pattern leaves no room for dots or for anything that a server might decode.
		Expression: "object.spec.sources.all(s, s.secretPath.matches('^(/[A-Za-z0-9_-]+)+/?$') && " +
			"(s.secretPath + '/').startsWith(variables.folder + '/'))",
		MessageExpression: "'this namespace may read only ' + variables.folder + ' and the folders in it'",
	}, {
		Expression: fmt.Sprintf("object.spec.sources.all(s, !has(s.projectId) && has(s.projectSlug) && "+
			"s.projectSlug == %q && s.environmentSlug == %q)",
			project.Project, project.Environment),
		Message: "a source must name the platform's project by its slug, and the platform's environment",
	}, {
		Expression: "object.spec.targets.all(t, t.namespace == request.namespace)",
		Message:    "a target must be in the same namespace",
	}, {
		Expression:        "object.spec.infisicalAuthRef.namespace == variables.operator",
		MessageExpression: "'this namespace may sign in only through ' + variables.operator",
	}})
	// With a login and a connection of its own, a namespace could have the operator send the tier's credential
	// anywhere.
	loginKinds := []string{"infisicalauths", "infisicalconnections"}
	logins := policy("infisical-logins", loginKinds, []admissionv1.Variable{tiers}, []admissionv1.Validation{{
		Expression: "request.namespace in variables.folders",
		Message:    "only an operator's own namespace may sign in to Infisical",
	}})
	olderKinds := []string{"infisicaldynamicsecrets", "infisicalpushsecrets", "infisicalsecrets"}
	older := policy("infisical-kinds", olderKinds, nil, []admissionv1.Validation{{
		Expression: "false",
		Message:    "this kind would not be held to its tier; use an InfisicalStaticSecret",
	}})
	return append(append(secrets, logins...), older...)
}

// policy returns a ValidatingAdmissionPolicy for some of the operator's resources, and its binding.
func policy(
	name string, resources []string, variables []admissionv1.Variable, validations []admissionv1.Validation,
) []plan.Object {
	var rule admissionv1.NamedRuleWithOperations
	rule.Operations = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}
	rule.APIGroups, rule.APIVersions, rule.Resources = []string{store.Group}, []string{"*"}, resources
	matched := &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{rule}}
	apiVersion := admissionv1.SchemeGroupVersion.String()
	return []plan.Object{
		{
			APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicy", Name: name,
			Spec: admissionv1.ValidatingAdmissionPolicySpec{
				FailurePolicy:    new(admissionv1.Fail),
				MatchConstraints: matched,
				Variables:        variables,
				Validations:      validations,
			},
		},
		{
			APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicyBinding", Name: name,
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
			},
		},
	}
}
