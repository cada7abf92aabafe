package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
)

func ecsService(ctx context.Context, s *stage) error {
	const service, dimension = "service/prod/checkout", types.ScalableDimensionECSServiceDesiredCount
	heading("An ECS service is scaled to 43 tasks by hand, above its maximum of 20, and its minimum is lowered to 1.")
	options := s.console.Options()
	console := applicationautoscaling.New(applicationautoscaling.Options{Region: options.Region, BaseEndpoint: options.BaseEndpoint, Credentials: options.Credentials})
	// The pause keeps the daemon from repairing the first edit before the second is made.
	id := "aws/app-target/ecs/" + service + "/" + string(dimension)
	if err := s.command(ctx, "pause", id, "--reason", "an incident").Run(); err != nil {
		return err
	}
	_, err := console.RegisterScalableTarget(ctx, &applicationautoscaling.RegisterScalableTargetInput{
		ServiceNamespace: types.ServiceNamespaceEcs, ResourceId: new(service), ScalableDimension: dimension, MinCapacity: new(int32(1)),
	})
	if err != nil {
		return err
	}
	s.aws.SetCapacity(service, string(dimension), 43)
	if err := s.command(ctx, "resume", id).Run(); err != nil {
		return err
	}
	if err := s.await(ctx, "held (capacity)", "status"); err != nil {
		return err
	}
	if err := s.show(ctx, 1, "diff", "--id", "aws/app-target"); err != nil {
		return err
	}
	fmt.Println("\nThe load falls to 5 tasks.")
	s.aws.SetCapacity(service, string(dimension), 5)
	if err := s.await(ctx, "Everything is as Git says", "status"); err != nil {
		return err
	}
	fmt.Printf("The minimum is back at 2, and %d tasks run.\n", s.aws.Capacity(service, string(dimension)))
	return nil
}
