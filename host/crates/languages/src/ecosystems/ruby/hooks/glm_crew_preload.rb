# frozen_string_literal: true

# Loaded by every Ruby of a test run. It attaches to RSpec, minitest or Rake if one is loaded.
# It requires no library, since that could activate another version than the project's bundle has.
module GlmCrew
  # One run of a test runner, written as the events that `events.rs` reads.
  class Session
    RUN = File.dirname(__dir__)

    # Starts a session, unless this runner was itself started by a test.
    def self.claim
      new if ENV.delete('GLM_CREW_TEST_RUN')
    end

    def self.fail_fast?
      File.exist?("#{RUN}/fail-fast")
    end

    # The files that the run is narrowed to, or nil.
    def self.selection
      return unless File.exist?("#{RUN}/selection")

      @selection ||= File.readlines("#{RUN}/selection", chomp: true).map { |line| line[/[^\t]*/] }
    end

    def initialize
      @folder = Dir.pwd
      @file = File.open("#{RUN}/out/#{Random.urandom(8).unpack1('H*')}.events", 'ab')
      @file.sync = true
    end

    def test(file, name, outcome, message)
      emit(event: 'test', file: File.expand_path(file, @folder), name: name, outcome: outcome,
           message: message.to_s)
    end

    def broken(file, error)
      emit(event: 'broken', file: File.expand_path(file, @folder),
           message: "#{error.class}: #{error.message}", syntax: error.is_a?(SyntaxError))
    end

    def finish(complete)
      emit(event: 'end', complete: complete)
    end

    private

    def emit(event)
      fields = event.map { |key, value| "\"#{key}\":#{value.is_a?(String) ? quote(value) : value}" }
      @file.write("{#{fields.join(',')}}\n")
    end

    def quote(text)
      valid = text.dup.force_encoding('UTF-8').scrub[0, 2000]
      "\"#{valid.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}\""
    end
  end

  class << self
    attr_accessor :session
  end

  # Prepended to RSpec::Core::Configuration.
  module RSpecConfiguration
    def load_spec_files
      GlmCrew.session ||= Session.claim
      return super unless GlmCrew.session

      force(fail_fast: Session.fail_fast?)
      chosen = Session.selection
      files_to_run.select! { |file| chosen.include?(File.expand_path(file)) } if chosen
      super
    end
  end

  # Prepended to RSpec::Core::Reporter.
  module RSpecReporter
    OUTCOMES = { passed: 'passed', failed: 'failed', pending: 'skipped' }.freeze

    def notify_non_example_exception(error, context)
      GlmCrew.session ||= Session.claim
      GlmCrew.session&.broken(context[/loading (.+)\.$/, 1] || '.', error)
      super
    end

    def finish
      # The order of definition numbers repeated titles alike under any seed.
      ordered = examples.sort_by { |example| example.metadata[:scoped_id].split(':').map(&:to_i) }
      ordered.each { |example| glm_crew_record(example) }
      world = RSpec.world
      GlmCrew.session&.finish(!world.wants_to_quit && examples.size >= world.example_count)
      super
    end

    private

    def glm_crew_record(example)
      result = example.execution_result
      return unless OUTCOMES.key?(result.status)

      # The description that RSpec makes up for an example without one depends on its outcome.
      title = example.metadata[:description_args].first.to_s
      titles = example.example_group.parent_groups.reverse.map(&:description)
      name = [*titles, title.empty? ? '(example)' : title].join(' > ')
      GlmCrew.session&.test(example.metadata[:rerun_file_path], name, OUTCOMES[result.status],
                            result.exception&.message)
    end
  end

  # Prepended to Minitest::CompositeReporter.
  module MinitestReporter
    def start
      @glm_crew = Session.claim
      GlmCrew.session ||= @glm_crew
      super
    end

    def record(result)
      glm_crew_record(result) if @glm_crew
      super
      return unless @glm_crew && Session.fail_fast? && !result.passed? && !result.skipped?

      @glm_crew = nil
      raise Interrupt
    end

    def report
      @glm_crew&.finish(true)
      super
    end

    private

    def glm_crew_record(result)
      outcome = result.passed? ? 'passed' : 'failed'
      outcome = 'skipped' if result.skipped?
      # A spec's number changes when another is added above it.
      name = "#{result.klass}::#{result.name.sub(/\Atest_\d{4}_/, '')}"
      @glm_crew.test(result.source_location.first, name, outcome, result.failure&.message)
    end
  end

  # Prepended to the singleton class of Minitest::Test.
  module MinitestSelection
    def runnable_methods
      return super unless Session.selection

      super.select do |name|
        file, = instance_method(name).source_location
        file.nil? || Session.selection.include?(File.expand_path(file))
      end
    end
  end

  # Prepended to Rake::TestTask, which starts no runner if its pattern matches no file.
  module RakeTestTask
    def file_list
      files = super
      Session.new.finish(true) if files.to_a.empty?
      files
    end
  end

  def self.attach(loaded)
    case Module.instance_method(:name).bind(loaded).call
    when 'RSpec::Core::Configuration' then loaded.prepend(RSpecConfiguration)
    when 'RSpec::Core::Reporter' then loaded.prepend(RSpecReporter)
    when 'Minitest::CompositeReporter' then loaded.prepend(MinitestReporter)
    when 'Minitest::Test' then loaded.singleton_class.prepend(MinitestSelection)
    when 'Rake::TestTask' then loaded.prepend(RakeTestTask)
    end
  end

  # Minitest runs nothing if a file fails to load, and the process ends with that file's error.
  def self.note_load_error(error)
    return unless error.is_a?(ScriptError) || error.is_a?(StandardError)

    places = [error.message, *error.backtrace].join("\n")
    file = places[%r{^(?:[^:\n]*/)?(?:test_[^/:\n]*|[^/:\n]*_test)\.rb(?=:)}]
    Session.claim&.broken(file, error) if file && !session
  end

  # What guards call. It notes that one was passed, by whichever test.
  def self.recorder(path)
    file = File.open(path, 'ab')
    seen = {}
    ->(part) { seen[part] ||= file.syswrite("#{part}\t\n") }
  end

  $glm_crew_reach = recorder(ENV['GLM_CREW_REACH']) if ENV.key?('GLM_CREW_REACH') # rubocop:disable Style/GlobalVars

  if ENV.key?('GLM_CREW_TEST_RUN')
    exit!(0) if Session.selection && %w[rubocop standardrb].include?(File.basename($PROGRAM_NAME))
    TracePoint.new(:end) { |point| attach(point.self) }.enable
    at_exit { note_load_error($!) } # rubocop:disable Style/SpecialGlobalVars
  end
end
