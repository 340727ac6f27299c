<?php
// Installs the site, and keeps a copy of its tables for reset.php.
$given = json_decode(file_get_contents('php://input'), true);
$db = new mysqli('localhost', 'root', '', '', 0, $_SERVER['STAND_FOLDER'] . '/db.sock');
$db->query('CREATE DATABASE wp');
$db->query('CREATE DATABASE seed');

define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require $_SERVER['STAND_SITE'] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install($given['title'], 'admin', 'admin@example.invalid', false, '', $given['password']);
foreach (['editor', 'author', 'contributor'] as $role) {
    wp_insert_user([
        'user_login' => $role,
        'user_pass' => $given['password'],
        'user_email' => "$role@example.invalid",
        'role' => $role,
    ]);
}
foreach ($wpdb->get_col("SELECT ID FROM $wpdb->posts") as $id) {
    wp_delete_post($id, true);
}
$themes = wp_get_themes();
switch_theme(isset($themes['twentytwentythree']) ? 'twentytwentythree' : array_key_last($themes));
foreach (['show_avatars', 'default_pingback_flag', 'permalink_structure'] as $option) {
    update_option($option, '');
}
update_option('using_application_passwords', 1);
delete_option('theme_switched');
delete_option('rewrite_rules');

foreach ($wpdb->tables() as $table) {
    $db->query("CREATE TABLE seed.$table AS SELECT * FROM wp.$table");
}
echo 'done';
