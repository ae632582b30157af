server:
  # glm-crew has no prompts, resources or argument completion, and declares none.
  - completion-complete
  - prompts-get-embedded-resource
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-with-image
  - prompts-list
  - resources-list
  - resources-read-binary
  - resources-read-text
  - resources-templates-read
  - resources-subscribe
  - resources-unsubscribe
  # Its results are text only.
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-image
  - tools-call-mixed-content
  # It never asks the client for input or for a model's reply.
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - tools-call-elicitation
  - tools-call-sampling
  # These call a tool of the suite's own sample server.
  - json-schema-2020-12
  - server-sse-polling:incoming-sse-event
  - server-sse-polling:server-sse-disconnect-resume
  - tools-call-error
  - tools-call-simple-text
  - tools-call-with-logging
  - tools-call-with-progress
