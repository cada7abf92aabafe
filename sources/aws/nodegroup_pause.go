package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/scalesync/scalesync/internal/policy"
)

func (s *nodeGroups) setPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	item, err := s.Read(ctx, ref, nil)
	switch {
	case err != nil:
		return "", nil, err
	case item == nil:
		return "", nil, fmt.Errorf("the cluster %q has no node group %q", ref.Scope, ref.Name)
	case item.Err != nil:
		return "", nil, item.Err
	}
	api, own := s.client.Load().eks, item.Native.(*nodeGroupRecord)
	if pause == nil {
		_, err = api.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &own.arn, TagKeys: pauseKeys})
	} else {
		_, err = api.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &own.arn, Tags: pauseTags(pause)})
	}
	return fmt.Sprintf("the node group %s of the cluster %s", ref.Name, ref.Scope), policy.PauseIn(own.tags), explain(err)
}
