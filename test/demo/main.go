// Command demo shows scalesync's main job on a real API server and the AWS
// simulator. It runs from the repository's root, through make demo or make lab.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

func main() {
	stay := flag.Bool("stay", false, "leave the servers and the daemon running, instead of showing the tour")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	s := &stage{}
	err := s.setUp(ctx)
	if err == nil && *stay {
		err = stayUp(ctx, s)
	} else if err == nil {
		err = tour(ctx, s)
	}
	stop()
	if err = errors.Join(err, s.tearDown()); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func heading(text string) { fmt.Printf("\n## %s\n", text) }

func tour(ctx context.Context, s *stage) error {
	for _, scene := range []func(context.Context, *stage) error{firstSync, commit, manualEdits, scaledObject, ecsService, auditLog} {
		if err := scene(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func firstSync(ctx context.Context, s *stage) error {
	heading("The repository holds configs/policies. The daemon starts, and creates what is missing.")
	if err := s.startDaemon(); err != nil {
		return err
	}
	if err := s.await(ctx, "Everything is as Git says", "status"); err != nil {
		return err
	}
	return s.show(ctx, 0, "status")
}

func commit(ctx context.Context, s *stage) error {
	heading("One commit raises the HPA's maximum to 12, and lowers the AWS policy's CPU target to 55.")
	files, err := examples()
	if err != nil {
		return err
	}
	files["kubernetes/web.yaml"] = strings.Replace(files["kubernetes/web.yaml"], "maxReplicas: 10", "maxReplicas: 12", 1)
	files["aws/web.yaml"] = strings.Replace(files["aws/web.yaml"], "targetValue: 60", "targetValue: 55", 1)
	if _, err := s.repo.Commit(author, "Make room for the sale", files); err != nil {
		return err
	}
	return s.awaitLive(ctx, 12, 55)
}

func manualEdits(ctx context.Context, s *stage) error {
	heading("The HPA's maximum is patched to 3 by hand, and the target is set to 85 in the AWS console.")
	if _, err := s.kube(ctx, "PATCH", hpaPath, `{"spec": {"maxReplicas": 3}}`); err != nil {
		return err
	}
	_, err := s.console.PutScalingPolicy(ctx, &autoscaling.PutScalingPolicyInput{
		AutoScalingGroupName: aws.String("web"), PolicyName: aws.String("cpu"), PolicyType: aws.String("TargetTrackingScaling"),
		TargetTrackingConfiguration: &types.TargetTrackingConfiguration{
			TargetValue:                   aws.Float64(85),
			PredefinedMetricSpecification: &types.PredefinedMetricSpecification{PredefinedMetricType: types.MetricTypeASGAverageCPUUtilization},
		},
	})
	if err != nil {
		return err
	}
	return s.awaitLive(ctx, 12, 55)
}

func scaledObject(ctx context.Context, s *stage) error {
	heading("A KEDA ScaledObject's maximum is patched to 5 by hand. Its CRD is installed, and no operator runs.")
	if _, err := s.kube(ctx, "PATCH", workerPath, `{"spec": {"maxReplicaCount": 5}}`); err != nil {
		return err
	}
	return s.awaitWorker(ctx, 30)
}

func auditLog(ctx context.Context, s *stage) error {
	heading("CloudTrail names the console's user a little later. The audit log has all of it.")
	if err := s.await(ctx, "via console", "audit", "log"); err != nil {
		return err
	}
	return errors.Join(s.show(ctx, 0, "audit", "log", "--event", "drift,write", "--limit", "8"), s.show(ctx, 0, "audit", "verify"))
}

func stayUp(ctx context.Context, s *stage) error {
	if err := firstSync(ctx, s); err != nil {
		return err
	}
	env, err := s.writeEnv()
	if err != nil {
		return err
	}
	fmt.Printf(`
The lab is up until Ctrl-C, which also removes it. In another terminal:

  . %s
  kubectl -n shop patch hpa web -p '{"spec":{"maxReplicas":3}}'
  aws autoscaling update-auto-scaling-group --auto-scaling-group-name web --max-size 4
  scalesync audit log --follow

The Git repository is %s, and the daemon's log is %s.
`, env, s.repo.Dir, s.log.Name())
	<-ctx.Done()
	return nil
}

// eventually polls until done says so, for half a minute at most.
func eventually(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}
