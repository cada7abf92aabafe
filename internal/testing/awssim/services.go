package awssim

// protocol is how a service spells requests and replies.
type protocol int

const (
	awsQuery protocol = iota
	awsJSON10
	awsJSON11
	restJSON
	rpcCBOR
)

// service is one AWS API.
type service struct {
	protocol protocol
	// version is the query protocol's Version, or the others' name for the service.
	version     string
	namespace   string // of XML replies
	eventSource string // of its writes in CloudTrail
	// codes respells the errors that all services share, which are raised under
	// the names that EC2 Auto Scaling gives them.
	codes      map[string]string
	operations map[string]operation
}

// operation is one action. Its input has been checked by the time run is called.
type operation struct {
	input fields
	run   func(c *call, in tree) (tree, *apiError)
	write bool
}

const (
	groupScaling       = "autoscaling"
	applicationScaling = "application-autoscaling"
	cloudWatch         = "cloudwatch"
	cloudTrail         = "cloudtrail"
	eks                = "eks"
	ec2                = "ec2"
)

// jsonCodes is the codes of a JSON service, given those that it names for itself.
func jsonCodes(validation, token, internal string) map[string]string {
	return map[string]string{
		"AccessDenied":         "AccessDeniedException",
		"ExpiredToken":         "ExpiredTokenException",
		"Throttling":           "ThrottlingException",
		"InvalidClientTokenId": "UnrecognizedClientException",
		"InvalidAction":        "UnknownOperationException",
		"ValidationError":      validation,
		"InvalidNextToken":     token,
		"InternalFailure":      internal,
	}
}

// services is keyed by IAM prefix.
var services = map[string]service{
	groupScaling: {
		version:     "2011-01-01",
		namespace:   "http://autoscaling.amazonaws.com/doc/2011-01-01/",
		eventSource: "autoscaling.amazonaws.com",
		operations: map[string]operation{
			"DescribeAutoScalingGroups":          {describeGroupsInput, describeGroups, false},
			"CreateAutoScalingGroup":             {createGroupInput, createGroup, true},
			"UpdateAutoScalingGroup":             {updateGroupInput, updateGroup, true},
			"DeleteAutoScalingGroup":             {deleteGroupInput, deleteGroup, true},
			"SetDesiredCapacity":                 {setCapacityInput, setCapacity, true},
			"CreateOrUpdateTags":                 {tagsInput, putTags, true},
			"DeleteTags":                         {tagsInput, deleteTags, true},
			"DescribePolicies":                   {describePoliciesInput, describePolicies, false},
			"PutScalingPolicy":                   {putPolicyInput, putPolicy, true},
			"DeletePolicy":                       {deletePolicyInput, deletePolicy, true},
			"DescribeScheduledActions":           {describeSchedulesInput, describeSchedules, false},
			"PutScheduledUpdateGroupAction":      {putScheduleInput, putSchedule, true},
			"DeleteScheduledAction":              {deleteScheduleInput, deleteSchedule, true},
			"BatchPutScheduledUpdateGroupAction": {batchPutInput, batchPutSchedules, true},
			"BatchDeleteScheduledAction":         {batchDeleteInput, batchDeleteSchedules, true},
		},
	},
	applicationScaling: {
		protocol:    awsJSON11,
		version:     "AnyScaleFrontendService",
		eventSource: "autoscaling.amazonaws.com",
		codes:       jsonCodes("ValidationException", "InvalidNextTokenException", "InternalServiceException"),
		operations: map[string]operation{
			"RegisterScalableTarget":   {registerTargetInput, registerTarget, true},
			"DeregisterScalableTarget": {targetFields, deregisterTarget, true},
			"DescribeScalableTargets":  {describeTargetsInput, describeTargets, false},
			"PutScalingPolicy":         {putTargetPolicyInput, putTargetPolicy, true},
			"DeleteScalingPolicy":      {deleteTargetPolicyInput, deleteTargetPolicy, true},
			"DescribeScalingPolicies":  {describeTargetPoliciesInput, describeTargetPolicies, false},
			"PutScheduledAction":       {putActionInput, putAction, true},
			"DeleteScheduledAction":    {deleteActionInput, deleteAction, true},
			"DescribeScheduledActions": {describeActionsInput, describeActions, false},
			"ListTagsForResource":      {targetARNField, listTargetTags, false},
			"TagResource":              {tagTargetInput, retagTarget, true},
			"UntagResource":            {untagTargetInput, retagTarget, true},
		},
	},
	"ecs": {
		protocol:    awsJSON11,
		version:     "AmazonEC2ContainerServiceV20141113",
		codes:       jsonCodes("InvalidParameterException", "InvalidParameterException", "ServerException"),
		eventSource: "ecs.amazonaws.com",
		operations: map[string]operation{
			"CreateCluster":            {fields{"clusterName": ecsName}, createCluster, true},
			"DeleteCluster":            {fields{"cluster": required(nameOrARN)}, deleteCluster, true},
			"DescribeClusters":         {fields{"clusters": required(list(nameOrARN, 1, 100))}, describeClusters, false},
			"ListClusters":             {ecsPaging, listECSClusters, false},
			"CreateService":            {createServiceInput, createService, true},
			"DeleteService":            {deleteServiceInput, deleteService, true},
			"DescribeServices":         {describeServicesInput, describeServices, false},
			"ListServices":             {merge(ecsPaging, fields{"cluster": nameOrARN}), listServices, false},
			"RegisterTaskDefinition":   {registerDefinitionInput, registerDefinition, true},
			"DeregisterTaskDefinition": {fields{"taskDefinition": required(nameOrARN)}, deregisterDefinition, true},
			"DeleteTaskDefinitions":    {fields{"taskDefinitions": required(list(nameOrARN, 1, 10))}, deleteDefinitions, true},
			"ListTaskDefinitions":      {listDefinitionsInput, listDefinitions, false},
		},
	},
	ec2: {
		version:     "2016-11-15",
		namespace:   "http://ec2.amazonaws.com/doc/2016-11-15/",
		eventSource: "ec2.amazonaws.com",
		codes:       map[string]string{"AccessDenied": "UnauthorizedOperation", "Throttling": "RequestLimitExceeded", "ValidationError": "InvalidParameterValue"},
		operations: map[string]operation{
			"CreateLaunchTemplate":    {createTemplateInput, createTemplate, true},
			"DeleteLaunchTemplate":    {templateName, deleteTemplate, true},
			"DescribeLaunchTemplates": {ec2Paging, describeTemplates, false},
			"DescribeSubnets":         {ec2Paging, describeSubnets, false},
		},
	},
	"dynamodb": {
		protocol:   awsJSON10,
		version:    "DynamoDB_20120810",
		codes:      jsonCodes("ValidationException", "ValidationException", "InternalServerError"),
		operations: map[string]operation{"DescribeTable": {describeTableInput, describeTable, false}},
	},
	cloudWatch: {
		protocol:    rpcCBOR,
		version:     "GraniteServiceVersion20100801",
		eventSource: "monitoring.amazonaws.com",
		codes:       map[string]string{"InternalFailure": "InternalServiceError"},
		operations: map[string]operation{
			"PutMetricAlarm":      {putAlarmInput, putAlarm, true},
			"DescribeAlarms":      {describeAlarmsInput, describeAlarms, false},
			"DeleteAlarms":        {alarmNamesInput, deleteAlarms, true},
			"EnableAlarmActions":  {alarmNamesInput, switchAlarmActions, true},
			"DisableAlarmActions": {alarmNamesInput, switchAlarmActions, true},
			"SetAlarmState":       {setAlarmStateInput, setAlarmState, true},
			"ListTagsForResource": {alarmARNField, listAlarmTags, false},
			"TagResource":         {tagAlarmInput, retagAlarm, true},
			"UntagResource":       {untagAlarmInput, retagAlarm, true},
		},
	},
	eks: {
		protocol:    restJSON,
		eventSource: "eks.amazonaws.com",
		codes:       jsonCodes("InvalidParameterException", "InvalidParameterException", "ServerException"),
		operations: map[string]operation{
			"ListClusters":          {listClustersInput, listClusters, false},
			"ListNodegroups":        {listNodeGroupsInput, listNodeGroups, false},
			"DescribeNodegroup":     {nodeGroupFields, describeNodeGroup, false},
			"UpdateNodegroupConfig": {updateNodeGroupInput, updateNodeGroup, true},
			"ListUpdates":           {listUpdatesInput, listUpdates, false},
			"DescribeUpdate":        {describeUpdateInput, describeUpdate, false},
			"TagResource":           {tagNodeGroupInput, retagNodeGroup, true},
			"UntagResource":         {untagNodeGroupInput, retagNodeGroup, true},
		},
	},
	"logs": {
		protocol:   awsJSON11,
		version:    "Logs_20140328",
		codes:      jsonCodes("InvalidParameterException", "InvalidParameterException", "ServiceUnavailableException"),
		operations: map[string]operation{"FilterLogEvents": {filterLogsInput, filterLogEvents, false}},
	},
	"sts": {
		version:   "2011-06-15",
		namespace: "https://sts.amazonaws.com/doc/2011-06-15/",
		operations: map[string]operation{
			"GetCallerIdentity": {fields{}, getCallerIdentity, false},
			"AssumeRole":        {assumeRoleInput, assumeRole, false},
		},
	},
	cloudTrail: {
		protocol:   awsJSON11,
		version:    "CloudTrail_20131101",
		codes:      jsonCodes("ValidationError", "InvalidNextTokenException", "InternalFailure"),
		operations: map[string]operation{"LookupEvents": {lookupInput, lookupEvents, false}},
	},
}
