<?php
// The stand changes a site's constants by rewriting state.json, which opcache does not hold.
define('STAND_STATE', $_SERVER['STAND_FOLDER'] . '/state.json');
$stand_state = json_decode(file_get_contents(STAND_STATE), true);
define('STAND_GENERATION', $stand_state['generation']);
foreach ($stand_state['constants'] as $stand_name => $stand_value) {
    define($stand_name, $stand_value);
}

// Whichever port a request came by, WordPress must not redirect it to its own.
$_SERVER['HTTP_HOST'] = explode('/', WP_HOME)[2];

$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
