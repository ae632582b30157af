AllCops:
  NewCops: disable
  SuggestExtensions: false
  # The hook runs in whichever Ruby a project uses.
  TargetRubyVersion: 2.6

Layout/LineLength:
  Max: 100

Metrics/AbcSize:
  Max: 25
