package wiring

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// programView is what the templates read that tell the user what to put into a program of their own.
type programView struct {
	*model.Program
	Name string
	// Missing are the lines of the imports that the file lacks.
	Missing []string

	list  *model.Manager
	names *emit.Imports
}

// Ref returns the qualified name of a symbol in the program's file.
func (v *programView) Ref(importPath, symbol string) string {
	return v.qualify(importPath, path.Base(importPath), symbol)
}

// Listed is Ref for a symbol of the list of controllers.
func (v *programView) Listed(symbol string) string {
	return v.qualify(v.list.List.ImportPath, v.list.ListName, symbol)
}

// Runtime is Ref for a symbol of one of the runtime's packages.
func (v *programView) Runtime(pkg, symbol string) string {
	return v.Ref(emit.RuntimePath+"/"+pkg, symbol)
}

// Free returns a name like the given one that the program does not use.
func (v *programView) Free(like string) string {
	name := like
	for n := 2; v.Names[name]; n++ {
		name = like + strconv.Itoa(n)
	}
	return name
}

func (v *programView) qualify(importPath, pkgName, symbol string) string {
	name := v.Imports[importPath]
	if importPath == v.ImportPath || name == "." {
		return symbol
	}
	if name != "" {
		return name + "." + symbol
	}
	preferred := pkgName
	if v.Names[pkgName] {
		preferred = "ctrlgen" + pkgName
	}
	name = v.names.AddAs(preferred, importPath)
	line := strconv.Quote(importPath)
	if name != pkgName || name != path.Base(importPath) {
		line = name + " " + line
	}
	if !slices.Contains(v.Missing, line) {
		v.Missing = append(v.Missing, line)
	}
	return name + "." + symbol
}

// An addition is a controller, a webhook or the conversions, which the run wires for the first time.
type addition struct {
	// call names its Setup.
	name, dir, call string
	permissions     []model.Permission
}

func additions(m *model.Model) []addition {
	var added []addition
	for _, c := range m.Manager.Controllers {
		if !m.Earlier.Has(path.Join(c.Package.Dir, project.WiringFile)) {
			added = append(added, addition{c.Name, c.Package.Dir, c.Package.Name + ".Setup", c.Permissions()})
		}
	}
	for _, w := range m.Manager.Webhooks {
		if !m.Earlier.Has(path.Join(w.Package.Dir, project.WebhookFile)) {
			permissions := slices.Concat(w.Permissions(), m.Deployment.Admission.Permissions([]*model.Webhook{w}, nil))
			added = append(added, addition{"the webhook " + w.Name, w.Package.Dir, "the Setup of " + w.Package.Dir, permissions})
		}
	}
	if pkg := m.Manager.Converter; pkg != nil && !m.Earlier.Has(path.Join(pkg.Dir, project.ConverterFile)) {
		conversions := addition{name: "the conversion", dir: pkg.Dir, call: "the Setup of " + pkg.Dir}
		for _, c := range m.Conversions {
			conversions.permissions = append(conversions.permissions, c.Permissions()...)
		}
		if a := m.Deployment.Admission; a != nil {
			conversions.permissions = append(conversions.permissions, a.Permissions(nil, m.Conversions)...)
		}
		added = append(added, conversions)
	}
	return added
}

// howToWire says what the user's program needs so that it runs some additions, or returns "" if that is nothing.
func howToWire(m *model.Model, added []addition) (string, error) {
	program := m.Manager.Unwired
	if program == nil {
		return "", nil
	}
	added = slices.DeleteFunc(slices.Clone(added), func(a addition) bool { return slices.Contains(program.SetsUp, a.dir) })
	if len(added) == 0 {
		return "", nil
	}
	if len(program.SetsUp) > 0 {
		var calls []string
		for _, a := range added {
			calls = append(calls, a.call)
		}
		return program.File + " sets up its controllers one by one. Call " + strings.Join(calls, " and ") + " there too.\n", nil
	}

	template := emit.Parse("docs/embed.txt.tmpl")
	if program.Host != nil {
		template = emit.Parse("docs/join.txt.tmpl")
	}
	v := &programView{Program: program, Name: m.Deployment.Name, list: m.Manager}
	v.names = emit.NewImports(program.ImportPath, func(name string) bool { return program.Names[name] })
	if _, err := template.Text(v); err != nil { // Only then are the imports known that stand at its top.
		return "", err
	}
	text, err := template.Text(v)
	return string(text), err
}

// howToGrant lists what an addition needs, for a project whose role ctrlgen does not write.
func howToGrant(a addition) string {
	step := "grant the manager what " + a.name + " needs, since ctrlgen.yaml skips rbac. Its log names what later markers add:"
	for _, role := range model.Roles(a.permissions, "") {
		for _, rule := range role.Rules {
			step += "\n\t- {apiGroups: [" + quoted(rule.APIGroups) + "], resources: [" + quoted(rule.Resources) + "], "
			if len(rule.ResourceNames) > 0 {
				step += "resourceNames: [" + quoted(rule.ResourceNames) + "], "
			}
			step += "verbs: [" + strings.Join(rule.Verbs, ", ") + "]}"
			if role.Namespace != "" {
				step += " # in " + role.Namespace
			}
		}
	}
	return step
}

func quoted(words []string) string {
	list := make([]string, len(words))
	for i, word := range words {
		list[i] = strconv.Quote(word)
	}
	return strings.Join(list, ", ")
}
