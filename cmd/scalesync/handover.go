package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newHandover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "handover ID...",
		Short: "Take declared resources over from Helm, changing no value",
		Long: `Take declared Kubernetes resources over from Helm, changing no value.

  1. Run handover. It shares ownership of the declared fields, and of the replicas of
     an autoscaler's workload, and asks Helm to keep each autoscaler.
  2. Upgrade the release without those resources and autoscalers. They stay live.
     Many charts set replicas once their HPA is turned off, so leave it turned on, and
     drop it with the post-renderer in docs/helm.md.
  3. Run handover --finish. It checks that the release has let go, and ends the
     warning that Helm also manages the object.

Step 1 serves any tool that uses server-side apply. The command uses your own
credentials, and records each write in the audit log first, as sync does. An ID
prefix stands for all that is declared under it; on a terminal, it asks first.`,
		Example: "  scalesync handover prod/hpa/shop/web prod/deployment/shop/web\n  scalesync handover --finish prod/hpa/shop",
		Args:    cobra.MinimumNArgs(1),
	}
	output, yes := outputFlag(cmd, "text", "json"), cmd.Flags().BoolP("yes", "y", false, "do not ask")
	finish := cmd.Flags().Bool("finish", false, "take the last step, once the release has let go")
	force := cmd.Flags().Bool("force", false, "with --finish, go on where the Helm release cannot be found or read")
	dir := cmd.Flags().String("dir", "", "read the declarations from this `folder` or file, in place of Git")
	sourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *force && !*finish {
			return errors.New("--force has an effect only with --finish; leave it out")
		}
		request := app.HandoverRequest{IDs: args, Finish: *finish, Force: *force}
		if *dir != "" {
			request.Path = dir
		}
		if !*yes && isTerminal(os.Stdin) {
			request.Confirm = confirmHandover
		}
		result, declined := app.Handover(cmd.Context(), options(cmd), request)
		if declined {
			return sayDeclined()
		}
		if err := printHandover(result, *output); err != nil {
			return err
		}
		return exitWith(len(result.Errors) > 0, false)
	}
	return cmd
}

func confirmHandover(ctx context.Context, plan app.HandoverResult) bool {
	// Standard output is for the result alone.
	p := newPrinter(os.Stderr)
	listHandovers(p, "In", plan.Resources)
	if p.flush() != nil {
		return false
	}
	complain(plan.Warnings, plan.Errors)
	return ask(ctx, fmt.Sprintf("Hand over %s?", app.Count(len(plan.Resources), "resource")))
}

func listHandovers(p *printer, heading string, resources []app.HandoverResource) {
	for i, resource := range resources {
		if i == 0 || resource.Place != resources[i-1].Place {
			p.line(bold, "%s %s:", heading, resource.Place)
		}
		p.line(plain, "  %s", resource.ID)
	}
}

func printHandover(result app.HandoverResult, format string) error {
	if format == "json" {
		return printJSON(result)
	}
	p := newPrinter(os.Stdout)
	for _, write := range result.Writes {
		p.line(yellow, "~ %s", write.ID)
		for _, path := range write.Shared {
			p.text(plain, "    %s", path).line(dim, "  shared")
		}
		for _, mark := range write.Marks {
			p.line(plain, "    %s  %s → %s", mark.Path, app.Show(mark.From), app.Show(mark.To))
		}
		p.end()
	}
	byFinished := map[bool][]app.HandoverResource{}
	for _, resource := range result.Resources {
		byFinished[resource.Finished] = append(byFinished[resource.Finished], resource)
	}
	listHandovers(p, "Handed over, in", byFinished[true])
	listHandovers(p, "Shared, in", byFinished[false])
	if err := p.flush(); err != nil {
		return err
	}
	complain(result.Warnings, result.Errors)
	switch {
	case len(result.Errors) > 0:
		printPartlyDone(p, len(result.Resources), len(result.Errors))
	case len(byFinished[false]) > 0:
		p.line(plain, "Next, take what is shared out of the chart (see scalesync handover --help), upgrade, and run this again with --finish.")
	}
	return p.flush()
}
