#!/bin/sh
# Makes PHP load its hook. An empty entry stands for the folder that PHP would read anyway.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${PHP_INI_SCAN_DIR-} in
  *"$hooks"*) ;;
  *) export PHP_INI_SCAN_DIR="${PHP_INI_SCAN_DIR-}:$hooks" GLM_CREW_PHP_HOOK="$hooks/glm_crew.php" ;;
esac
