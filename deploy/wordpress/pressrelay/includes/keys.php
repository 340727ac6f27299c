<?php
/**
 * Each mirrored post's key, and the version of the last write that was let in for it.
 *
 * @package pressrelay
 */

namespace Pressrelay\Plugin;

defined( 'ABSPATH' ) || exit;

const KEY_META   = '_pressrelay_key';
const KEYS_EPOCH = 'epoch';
// The modified time of an auto-draft that is about to be deleted.
const DROPPED = '2000-01-01 00:00:00';
// A key's stamp from the save of its post until the end of that create.
const SAVED = 'saved';

add_filter( 'pressrelay_tables', __NAMESPACE__ . '\keys_table' );
add_filter( 'pressrelay_features', fn( $features ) => array_merge( $features, array( 'keys' ) ) );
add_filter( 'pressrelay_reply', fn( $sections ) => $sections + array( 'keys' => keys_epoch() ) );
add_action( 'rest_api_init', __NAMESPACE__ . '\add_keys_field' );
add_action( 'pressrelay_activated', __NAMESPACE__ . '\end_keys_epoch' );

function keys_table( $tables ) {
	$tables['keys'] = "post_key varchar(32) NOT NULL,
version bigint(20) NOT NULL DEFAULT 0,
post_id bigint(20) unsigned NOT NULL DEFAULT 0,
made bigint(20) NOT NULL DEFAULT 0,
stamp varchar(32) NOT NULL DEFAULT '',
PRIMARY KEY  (post_key),
KEY post_id (post_id)";
	return $tables;
}

/** Runs a statement in which {keys} stands for the table. A failure must not pass for "no rows". */
function keys_query( $sql, ...$values ) {
	global $wpdb;
	$count = $wpdb->query( $wpdb->prepare( str_replace( '{keys}', table( 'keys' ), $sql ), $values ) );
	if ( false === $count ) {
		throw new \RuntimeException( 'The database refused a statement about keys.' );
	}
	return $count;
}

function keys_rows( $sql, ...$values ) {
	global $wpdb;
	keys_query( $sql, ...$values );
	return $wpdb->last_result ?: array();
}

function key_row( $key ) {
	return keys_rows( 'SELECT * FROM {keys} WHERE post_key = %s', $key )[0] ?? null;
}

/**
 * Names the time for which the table has seen every write. A write of another epoch is refused.
 *
 * It lies in the table itself, so that it goes with it. Null if there is no table.
 */
function keys_epoch() {
	$read = function () {
		$row = key_row( KEYS_EPOCH );
		if ( ! $row ) {
			keys_query( 'INSERT IGNORE INTO {keys} (post_key, stamp) VALUES (%s, %s)', KEYS_EPOCH, bin2hex( random_bytes( 8 ) ) );
		}
		return ( $row ?: key_row( KEYS_EPOCH ) )->stamp;
	};
	return quietly( $read ) ?: null;
}

function end_keys_epoch() {
	global $wpdb;
	quietly( fn() => $wpdb->delete( table( 'keys' ), array( 'post_key' => KEYS_EPOCH ) ) );
}

/** From now on no older write can take effect. Gives the key's row, or null if this one is not newer. */
function raise_version( $key, $version ) {
	if ( keys_query( 'INSERT IGNORE INTO {keys} (post_key, version) VALUES (%s, %d)', $key, $version ) ) {
		return (object) array(
			'post_key' => $key,
			'post_id'  => 0,
		);
	}
	$is_newer = keys_query( 'UPDATE {keys} SET version = %d WHERE post_key = %s AND version < %d', $version, $key, $version );
	$row      = $is_newer ? key_row( $key ) : null;
	// Else its post may be the auto-draft of a still newer write.
	return $row && (int) $row->version === $version ? $row : null;
}

/** The table outlasts posts, whose ids come again, and a clone copies the meta. So both must agree. */
function carries_key( $post_id, $key ) {
	return in_array( $key, (array) get_post_meta( $post_id, KEY_META ), true );
}

/** The keys of which this is the post. */
function post_keys( $post_id ) {
	if ( ! get_post_meta( $post_id, KEY_META ) ) {
		return array();
	}
	$rows = quietly( fn() => keys_rows( 'SELECT post_key FROM {keys} WHERE post_id = %d', $post_id ) );
	return array_values( array_filter( array_column( $rows ?: array(), 'post_key' ), fn( $key ) => carries_key( $post_id, $key ) ) );
}

/** The post itself is not saved, so it keeps its modified time. */
function give_key( $row, $post_id ) {
	if ( ! carries_key( $post_id, $row->post_key ) ) {
		add_post_meta( $post_id, KEY_META, $row->post_key );
	}
	if ( (int) $row->post_id !== $post_id ) {
		keys_query( "UPDATE {keys} SET post_id = %d, made = 0, stamp = '' WHERE post_key = %s AND post_id = %d", $post_id, $row->post_key, $row->post_id );
	}
}

/** It changes with whatever a person can change, even within one second. */
function post_stamp( $post ) {
	global $wpdb;
	$terms  = keys_rows( "SELECT term_taxonomy_id FROM $wpdb->term_relationships WHERE object_id = %d ORDER BY term_taxonomy_id", $post->ID );
	$values = array_merge( array_column( $terms, 'term_taxonomy_id' ), array( 'cover', (int) get_post_meta( $post->ID, '_thumbnail_id', true ) ) );
	foreach ( array( 'ID', 'post_modified_gmt', 'post_date_gmt', 'post_status', 'post_name', 'post_author', 'post_password', 'comment_status', 'post_title', 'post_excerpt', 'post_content' ) as $name ) {
		$values[] = $post->$name;
	}
	return md5( implode( "\0", $values ) );
}

/** Only for those who may edit the post, and only if they ask for it by name. */
function add_keys_field() {
	$describe = function ( $fields, $name, $request ) {
		$post = empty( $fields['id'] ) || ! $request['_fields'] ? null : get_post( $fields['id'] );
		$read = fn() => array(
			'keys'  => post_keys( $post->ID ),
			'stamp' => post_stamp( $post ),
		);
		return $post && 'edit' === $request['context'] ? ( quietly( $read ) ?: null ) : null;
	};
	$field    = array(
		'get_callback' => $describe,
		'schema'       => array(
			'type'     => array( 'object', 'null' ),
			'context'  => array( 'edit' ),
			'readonly' => true,
		),
	);
	register_rest_field( array_keys( writable_types() ), 'pressrelay_keys', $field );
}

function writable_types() {
	return array_diff_key( get_post_types( array( 'show_in_rest' => true ), 'objects' ), array( 'attachment' => true ) );
}
