package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User returns the configuration of a user who may do what rules allow, in all
// namespaces, and beyond that only what every authenticated user may.
func (s *Server) User(ctx context.Context, name string, rules ...rbacv1.PolicyRule) (*rest.Config, error) {
	if err := s.Grant(ctx, name, metav1.NamespaceAll, rules...); err != nil {
		return nil, err
	}
	return s.configFor(name)
}

// configFor returns a configuration with a new client certificate, and no client-side rate limit.
func (s *Server) configFor(user string, groups ...string) (*rest.Config, error) {
	pair, err := s.authority.issueClient(user, groups)
	if err != nil {
		return nil, fmt.Errorf("making a certificate for %s: %w", user, err)
	}
	return &rest.Config{
		Host:            s.url(),
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: s.authority.pem(), CertData: pair.cert, KeyData: pair.key},
	}, nil
}

// Grant adds rules to what a user may do in a namespace, or everywhere if that is
// empty. It returns when the server enforces them.
func (s *Server) Grant(ctx context.Context, user, namespace string, rules ...rbacv1.PolicyRule) error {
	if len(rules) == 0 {
		return nil
	}
	// The authorizer reads roles from a cache. Once it allows this made-up verb, it
	// has both the role and the binding.
	name := "granted-" + rand.String(10)
	probe := rbacv1.PolicyRule{APIGroups: []string{"probe.invalid"}, Resources: []string{"grants"}, Verbs: []string{name}}
	meta := metav1.ObjectMeta{Name: name}
	rbac := s.client.RbacV1()
	role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: append(slices.Clone(rules), probe)}
	if _, err := rbac.ClusterRoles().Create(ctx, role, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("granting rules to %s: %w", user, err)
	}
	ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
	subjects := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}}
	var err error
	if namespace == metav1.NamespaceAll {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
		_, err = rbac.ClusterRoleBindings().Create(ctx, binding, metav1.CreateOptions{})
	} else {
		binding := &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}
		_, err = rbac.RoleBindings(namespace).Create(ctx, binding, metav1.CreateOptions{})
	}
	if err != nil {
		return fmt.Errorf("granting rules to %s: %w", user, err)
	}
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Group: probe.APIGroups[0], Resource: probe.Resources[0], Verb: name,
		},
	}}
	return eventually(ctx, "the rules of "+user+" to take effect", func(ctx context.Context) error {
		answer, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && !answer.Status.Allowed {
			err = errors.New("not allowed yet")
		}
		return err
	})
}

// WriteKubeconfig writes cfg's address, inline certificates and token to a
// kubeconfig file that only its owner can read.
func WriteKubeconfig(path string, cfg *rest.Config) error {
	const name = "local"
	data, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cfg.Host, CertificateAuthorityData: cfg.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			name: {ClientCertificateData: cfg.CertData, ClientKeyData: cfg.KeyData, Token: cfg.BearerToken},
		},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
