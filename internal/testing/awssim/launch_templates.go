package awssim

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"
)

const launchTemplates = "launch-template/"

var (
	templateName        = fields{"LaunchTemplateName": required(matching(regexp.MustCompile(`^[\w().\-/]{3,128}$`)))}
	createTemplateInput = merge(templateName, fields{
		"LaunchTemplateData": required(structure(fields{"ImageId": nameOrARN, "InstanceType": shortText})),
	})
	ec2Paging = fields{"MaxResults": integer(5, 200), "NextToken": pageToken}
)

// resourcesIn returns the names of the resources whose IDs start with a kind, by name.
func (s state) resourcesIn(kind string) map[string]string {
	names := map[string]string{}
	for id := range s.resources {
		if name, found := strings.CutPrefix(id, kind); found {
			names[name] = name
		}
	}
	return names
}

func describeTemplate(name string) any {
	return tree{"launchTemplateName": name, "launchTemplateId": fmt.Sprintf("lt-%017x", crc32.ChecksumIEEE([]byte(name)))}
}

func createTemplate(c *call, in tree) (tree, *apiError) {
	name := in.text("LaunchTemplateName")
	if _, exists := c.resources[launchTemplates+name]; exists {
		return nil, refuse("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	c.resources[launchTemplates+name], c.edited = c.now, true
	return tree{"launchTemplate": describeTemplate(name)}, nil
}

func deleteTemplate(c *call, in tree) (tree, *apiError) {
	name := in.text("LaunchTemplateName")
	if _, exists := c.resources[launchTemplates+name]; !exists {
		return nil, refuse("InvalidLaunchTemplateName.NotFoundException", "There is no launch template %s.", name)
	}
	delete(c.resources, launchTemplates+name)
	c.edited = true
	return tree{"launchTemplate": describeTemplate(name)}, nil
}

func describeTemplates(c *call, in tree) (tree, *apiError) {
	return paginate(c, in, listing{"launchTemplates", "NextToken", "MaxResults", 200}, c.resourcesIn(launchTemplates), describeTemplate)
}

// describeSubnets gives every region one subnet.
func describeSubnets(c *call, _ tree) (tree, *apiError) {
	return tree{"subnetSet": []any{tree{"subnetId": "subnet-0123456789abcdef0", "availabilityZone": c.Region + "a"}}}, nil
}

// checkTemplate refuses a group whose launch template is named and does not exist.
func (s state) checkTemplate(group tree) *apiError {
	name := group.child("LaunchTemplate").text("LaunchTemplateName")
	if _, exists := s.resources[launchTemplates+name]; name != "" && !exists {
		return invalid("The launch template %s does not exist", name)
	}
	return nil
}
