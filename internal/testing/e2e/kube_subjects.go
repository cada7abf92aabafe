package e2e

import (
	"fmt"
	"strings"
)

func kubeSubjects(site Site) []Subject {
	return append([]Subject{
		hpaSubject("a resource", "{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %d}}}",
			"metrics[Resource/cpu].target.averageUtilization"),
		hpaSubject("a container", "{type: ContainerResource, containerResource: {container: app, name: memory, target: {type: AverageValue, averageValue: %d.5Gi}}}",
			"metrics[ContainerResource/app/memory].target.averageValue"),
		hpaSubject("pods", "{type: Pods, pods: {metric: {name: rps, selector: {matchLabels: {}}}, target: {type: AverageValue, averageValue: %d000}}}",
			"metrics[Pods/rps].target.averageValue"),
		hpaSubject("an object", "{type: Object, object: {describedObject: {kind: Ingress, name: main}, metric: {name: rps}, target: {type: Value, value: 0.%d}}}",
			"metrics[Object/Ingress/main/rps].target.value"),
		hpaSubject("an external metric", "{type: External, external: {metric: {name: queue, selector: {matchLabels: {team: shop}}}, target: {type: Value, value: '%d'}}}",
			"metrics[External/queue{team=shop}].target.value"),
		workloadSubject("Deployment", "app", "containers"),
		workloadSubject("StatefulSet", "setup", "initContainers"),
		workloadSubject("DaemonSet", "app", "containers"),
	}, customSubjects(site)...)
}

func hpaSubject(name, metric, field string) Subject {
	metrics := func(value int) string { return "metrics: [" + fmt.Sprintf(metric, value) + "]" }
	return Subject{
		Name: "HPA on " + name, Kind: "hpa", Field: field, Optional: "behavior.scaleDown.stabilizationWindowSeconds",
		Declare: func(value int, withOptional bool) string {
			return HPA("web", 2, 10, metrics(value), "behavior: {scaleUp: {policies: [{type: Pods, value: 2, periodSeconds: 60}]}, scaleDown: {"+
				when(withOptional, "stabilizationWindowSeconds: 0")+"}}")
		},
		Edit: func(w *World, value int) { w.Edit("hpa/web", "spec: {"+metrics(value)+"}") },
		Read: func(w *World) any { return w.Get("hpa/web")["spec"] },
	}
}

func workloadSubject(kind, container, list string) Subject {
	resource := strings.ToLower(kind) + "s"
	return Subject{
		Name: kind, Kind: strings.ToLower(kind), NeverDeleted: true,
		Field: "containers[" + container + "].requests.cpu", Optional: "containers[" + container + "].limits.memory",
		Declare: func(value int, withOptional bool) string {
			return fmt.Sprintf("apiVersion: scalesync.io/v1\nkind: ContainerResources\nmetadata: {name: web}\n"+
				"spec: {workloadKind: %s, containers: [{name: %s, requests: {cpu: 0.0%d}, limits: {%s}}]}\n",
				kind, container, value, when(withOptional, "memory: 1024Mi"))
		},
		Prepare: func(w *World) {
			manifest := strings.Replace(Deployment("web", w.Site.floor(2), "{}"), "Deployment", kind, 1)
			// A DaemonSet has no count, so it gets a selector that no node matches.
			w.Create(resource, manifest+when(w.Site.Live(), "      nodeSelector: {scalesync.io/no-such-node: "+w.Site.Prefix+"}\n"))
		},
		Edit: func(w *World, value int) {
			w.Edit(resource+"/web", fmt.Sprintf("spec: {template: {spec: {%s: [{name: %s, resources: {requests: {cpu: %dm}}}]}}}", list, container, value))
		},
		Read: func(w *World) any { return w.Get(resource + "/web")["spec"] },
	}
}
