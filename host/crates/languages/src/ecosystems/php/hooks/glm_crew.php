<?php

/**
 * Loaded by every PHP of a test run. If that starts PHPUnit, this adds to its arguments.
 */

declare(strict_types=1);

namespace GlmCrew;

/** Notes that a guard was passed, by whichever test. Guards in expressions rely on the null. */
function reach(int $part): ?bool
{
    static $seen = [];
    if (!isset($seen[$part])) {
        $seen[$part] = true;
        file_put_contents(dirname(__DIR__) . '/out/all.reach', "$part\t\n", FILE_APPEND);
    }
    return null;
}

/** A filter for the classes of the selected files. */
function filter(string $selection): string
{
    $classes = [];
    foreach (file($selection, FILE_IGNORE_NEW_LINES) ?: [] as $line) {
        $file = explode("\t", $line)[0];
        if (is_readable($file) && substr($file, -4) === '.php') {
            preg_match_all('/\bclass\s+(\w+)/', (string) file_get_contents($file), $found);
            $classes = array_merge($classes, $found[1]);
        }
    }
    // Up to version 9, a data provider that fails is chosen by its message, which has the class after a space.
    return '/(^|\\\\| )(' . implode('|', array_unique($classes)) . ')::/';
}

/**
 * @param list<string> $arguments
 * @return list<string>
 */
function options(string $run, array $arguments): array
{
    $report = "$run/out/" . bin2hex(random_bytes(8)) . '.phpunit';
    touch($report);
    $options = ['--log-junit', $report];
    if (file_exists("$run/fail-fast")) {
        array_push($options, '--stop-on-failure', '--stop-on-error');
    }
    if (file_exists("$run/selection") && !preg_grep('/^--filter/', $arguments)) {
        array_push($options, '--no-coverage', '--filter', filter("$run/selection"));
    }
    return $options;
}

function attach(string $run): void
{
    /** @var list<string> $words */
    $words = $_SERVER['argv'] ?? [];
    $program = basename($words[0] ?? '', '.phar');
    $linters = ['php-cs-fixer', 'phpcs', 'phpstan', 'pint', 'psalm'];
    if (in_array($program, $linters, true) && file_exists("$run/selection")) {
        exit(0);
    }
    if ($program !== 'phpunit') {
        return;
    }
    // What the tests start is left alone.
    putenv('GLM_CREW_TEST_RUN');
    unset($_ENV['GLM_CREW_TEST_RUN'], $_SERVER['GLM_CREW_TEST_RUN']);
    // Of two options, the later counts.
    $end = array_search('--', $words, true);
    array_splice($words, $end === false ? count($words) : $end, 0, options($run, $words));
    $_SERVER['argv'] = $words;
}

if (getenv('GLM_CREW_TEST_RUN')) {
    attach(dirname(__DIR__));
}
