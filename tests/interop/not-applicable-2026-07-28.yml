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
  - caching:sep-2549-prompts-list-caching-hints
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
  - sep-2164-resource-not-found
  # Its results are text only.
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-image
  - tools-call-mixed-content
  # It never asks the client for input or for a model's reply.
  - input-required-result-basic-elicitation
  - input-required-result-basic-list-roots
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  - input-required-result-missing-input-response
  - input-required-result-multi-round
  - input-required-result-multiple-input-requests
  - input-required-result-non-tool-request
  - input-required-result-request-state
  - input-required-result-result-type
  - input-required-result-tampered-state
  # No argument is mirrored in a header.
  - http-custom-header-server-validation
  # These call a tool of the suite's own sample server.
  - json-schema-2020-12
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  - tools-call-error
  - tools-call-simple-text
  - tools-call-with-progress
