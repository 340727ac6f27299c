<?php
// The stand's own must-use plugin.

// The witness: every post that was ever public, however briefly.
add_action('transition_post_status', function ($status, $old_status, $post) {
    if ($status === 'publish' && is_post_type_viewable($post->post_type)) {
        $sighting = ['id' => $post->ID, 'slug' => $post->post_name, 'title' => $post->post_title];
        $log = $_SERVER['STAND_FOLDER'] . '/witness-' . STAND_GENERATION . '.jsonl';
        file_put_contents($log, json_encode($sighting) . "\n", FILE_APPEND | LOCK_EX);
    }
}, PHP_INT_MIN, 3);

// A request that began before the last reset ends at its next query.
add_filter('query', 'stand_end_stale_request');
function stand_end_stale_request($query) {
    if (json_decode(file_get_contents(STAND_STATE))->generation !== STAND_GENERATION) {
        exit;
    }
    return $query;
}

// A browser would fetch emoji pictures from wordpress.org.
remove_action('wp_head', 'print_emoji_detection_script', 7);
add_action('admin_init', fn() => remove_action('admin_print_scripts', 'print_emoji_detection_script'));
add_filter('pre_wp_mail', '__return_true');
