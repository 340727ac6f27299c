<?php
// Themes' blocks and patterns are slow to set up, and only pages and editors show them.
$stand_is_api = isset($_GET['rest_route']) || str_contains($_SERVER['REQUEST_URI'], '/wp-json/');
if (!$_COOKIE && ($stand_is_api || isset($GLOBALS['stand_given']))) {
    remove_action('init', '_register_theme_block_patterns');
    remove_action('init', '_register_core_block_patterns_and_categories');
    $stand_blocks = '/^register_block_core_(?!(block|cover|file|gallery|heading|image|shortcode)$)/';
    foreach ($GLOBALS['wp_filter']['init']->callbacks as $stand_priority => $stand_callbacks) {
        foreach (preg_grep($stand_blocks, array_keys($stand_callbacks)) as $stand_name) {
            remove_action('init', $stand_name, $stand_priority);
        }
    }
}
