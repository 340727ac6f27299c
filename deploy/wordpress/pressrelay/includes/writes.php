<?php
/**
 * The mirror's writes. A key gets one post, and a write that a later one has overtaken does nothing.
 *
 * There are no locks, which SQLite lacks and a hung request would keep, and no transactions, which
 * would take back a post that other plugins have told the world of.
 *
 * @package pressrelay
 */

namespace Pressrelay\Plugin;

defined( 'ABSPATH' ) || exit;

add_action( 'rest_api_init', fn() => add_route( 'writes', __NAMESPACE__ . '\take_writes' ) );
add_filter( 'rest_dispatch_request', __NAMESPACE__ . '\refuse_late_plain_write', 10, 2 );

function take_writes( $call ) {
	$epoch = keys_epoch();
	if ( ! $epoch ) {
		ensure_tables( true );
		$epoch = keys_epoch();
	}
	if ( ! $epoch ) {
		return write_refusal( 'no_keys', 'The plugin cannot make its table of keys.' );
	}
	$writes = (array) ( $call['writes'] ?? array() );
	if ( $writes && ( $call['epoch'] ?? null ) !== $epoch ) {
		return write_refusal( 'other_epoch', 'The plugin was installed or switched on after this was sent.', array( 'epoch' => $epoch ) );
	}
	// Counting a term's posts is the one cost that grows with the site.
	wp_defer_term_counting( true );
	register_shutdown_function( 'wp_defer_term_counting', false );
	if ( remove_action( 'transition_post_status', '_update_term_count_on_transition_post_status' ) ) {
		add_action( 'transition_post_status', __NAMESPACE__ . '\recount_terms', 10, 3 );
	}
	// A relay that announces nothing would be called back to hear of its own writes.
	if ( ! routes() ) {
		remove_action( 'wp_after_insert_post', __NAMESPACE__ . '\note_save', 100 );
	}
	$responses = array_map( __NAMESPACE__ . '\answer_write', $writes );
	wp_defer_term_counting( false );
	return compact( 'epoch', 'responses' );
}

/** WordPress's own makes a query for each taxonomy, even for a blank that nothing counts. */
function recount_terms( $status, $before, $post ) {
	if ( 'new' === $before && 'auto-draft' === $status ) {
		return;
	}
	$terms = wp_get_object_terms( $post->ID, get_object_taxonomies( $post->post_type ), array( 'update_term_meta_cache' => false ) );
	foreach ( is_array( $terms ) ? $terms : array() as $term ) {
		wp_update_term_count( $term->term_taxonomy_id, $term->taxonomy );
	}
}

function write_refusal( $code, $message, $facts = array() ) {
	return new \WP_Error( "pressrelay_$code", $message, $facts + array( 'status' => 409 ) );
}

function overtaken( $key ) {
	return write_refusal( 'overtaken', 'A later write or a person has changed the post.', array( 'version' => (int) key_row( $key )->version ) );
}

/** In the form of one of /batch/v1's answers. */
function answer_write( $write ) {
	try {
		$answer = do_write( (array) $write );
	} catch ( \RuntimeException $error ) {
		$answer = write_refusal( 'cannot_write', $error->getMessage(), array( 'status' => 503 ) );
	}
	if ( ! is_wp_error( $answer ) ) {
		return array(
			'status' => 200,
			'body'   => $answer,
		);
	}
	return array(
		'status' => $answer->get_error_data()['status'] ?? 500,
		'body'   => array(
			'code'    => $answer->get_error_code(),
			'message' => $answer->get_error_message(),
			'data'    => $answer->get_error_data(),
		),
	);
}

/** One with a path creates or updates. One without only ends the older writes, and may name the key's post. */
function do_write( $write ) {
	$key     = $write['key'] ?? null;
	$version = $write['version'] ?? null;
	$post_id = (int) ( $write['post_id'] ?? 0 );
	$type    = isset( $write['path'] ) ? type_at_path( $write['path'] ) : null;
	if ( ! is_string( $key ) || ! preg_match( '/^[0-9a-f]{32}$/D', $key ) || ! is_int( $version ) || false === $type ) {
		return write_refusal( 'bad_write', 'A write needs a key, a version, and the path of a post type.', array( 'status' => 400 ) );
	}
	$row = raise_version( $key, $version );
	if ( ! $type && $post_id ) {
		if ( ! current_user_can( 'edit_post', $post_id ) ) {
			return new \WP_Error( 'rest_cannot_edit', 'The account may not edit this post.', array( 'status' => rest_authorization_required_code() ) );
		}
		give_key( $row ?: key_row( $key ), $post_id );
		return array( 'id' => $post_id );
	}
	if ( ! $row ) {
		// A gateway may repeat a request, and pass on only the second reply.
		$is_repeat = (int) key_row( $key )->version === $version;
		return $is_repeat ? write_refusal( 'repeated', 'This write came twice, and the first may have worked.', array( 'status' => 503 ) ) : overtaken( $key );
	}
	if ( $type && $post_id ) {
		clean_post_cache( $post_id );
		return ( new Fenced_Save( $type, $post_id, $row, $version ) )->update( $write );
	}
	$post = finished_post_of( $row );
	if ( ! $type ) {
		return describe_key( key_row( $key ), $post );
	}
	return $post ? post_exists_already( $post ) : create_keyed( $type, $row, $version, $write );
}

function type_at_path( $path ) {
	foreach ( writable_types() as $type ) {
		$own = '/' . ( empty( $type->rest_namespace ) ? 'wp/v2' : $type->rest_namespace ) . '/' . ( $type->rest_base ?: $type->name );
		if ( $own === $path && $type->get_rest_controller() ) {
			return $type;
		}
	}
	return false;
}

/** Call it once the version is raised. What an older create has only begun is cleared away. */
function finished_post_of( $row ) {
	if ( ! $row->post_id ) {
		return null;
	}
	// PHP may have died between a save and clearing the cache.
	clean_post_cache( (int) $row->post_id );
	if ( ! carries_key( $row->post_id, $row->post_key ) || drop_unfinished( (int) $row->post_id ) ) {
		return null;
	}
	return get_post( $row->post_id );
}

/** Whether it was an auto-draft. Its save may be running, which the first statement then stops. */
function drop_unfinished( $post_id ) {
	global $wpdb;
	keys_query( "UPDATE $wpdb->posts SET post_modified_gmt = %s WHERE ID = %d AND post_status = 'auto-draft'", DROPPED, $post_id );
	clean_post_cache( $post_id );
	if ( 'auto-draft' !== get_post_status( $post_id ) ) {
		return false;
	}
	wp_delete_post( $post_id, true );
	return true;
}

function post_in_brief( $post ) {
	return array(
		'id'           => (int) $post->ID,
		'slug'         => $post->post_name,
		'status'       => $post->post_status,
		'date_gmt'     => str_replace( ' ', 'T', $post->post_date_gmt ),
		'modified_gmt' => str_replace( ' ', 'T', $post->post_modified_gmt ),
	);
}

/** The id is 0 if it never had a post, and `made` is the version of the write that created that. */
function describe_key( $row, $post ) {
	// An auto-draft that is cleared away must not pass for a post that a person has deleted.
	$was_saved = $post || $row->stamp || ! $row->made;
	return array(
		'id'        => $was_saved ? (int) $row->post_id : 0,
		'made'      => $was_saved ? (int) $row->made : 0,
		'post'      => $post ? post_in_brief( $post ) : null,
		'untouched' => $post && post_stamp( $post ) === $row->stamp,
	);
}

function post_exists_already( $post ) {
	return write_refusal( 'exists', 'This message has a post already.', array( 'post' => post_in_brief( $post ) ) );
}

/** As the editor does it: an auto-draft, which nobody sees, and then one save. */
function create_keyed( $type, $row, $version, $write ) {
	global $wpdb;
	$write['body'] = (array) ( $write['body'] ?? array() ) + array( 'title' => '' );

	$may = $type->get_rest_controller()->create_item_permissions_check( core_request( $write['path'], $write ) );
	if ( true !== $may ) {
		return is_wp_error( $may ) ? $may : write_refusal( 'forbidden', 'The account may not create posts.', array( 'status' => 403 ) );
	}

	// A post that was made while the plugin was off has no key, but it has this slug.
	$slug   = sanitize_title( (string) ( $write['body']['slug'] ?? $row->post_key ) );
	$slugs  = array( $slug, "{$slug}__trashed", "$slug-2", "$slug-2__trashed", "$slug-3" );
	$named  = $wpdb->prepare( "FROM $wpdb->posts WHERE post_name IN (%s, %s, %s, %s, %s) AND post_type = %s", array_merge( $slugs, array( $type->name ) ) );
	$newest = 0;
	$others = keys_rows( "SELECT ID, post_name $named AND ID > %d", 0 );
	// One of them may be the auto-draft of a later create.
	if ( $others && (int) key_row( $row->post_key )->version !== $version ) {
		return overtaken( $row->post_key );
	}
	foreach ( $others as $other ) {
		if ( ! drop_unfinished( (int) $other->ID ) && in_array( $other->post_name, array_slice( $slugs, 0, 2 ), true ) && get_post( $other->ID ) ) {
			return post_exists_already( get_post( $other->ID ) );
		}
		$newest = max( $newest, (int) $other->ID );
	}

	// No trashed post has this slug, so neither save need look for one.
	add_filter( 'add_trashed_suffix_to_trashed_posts', fn( $looks, $name ) => $looks && $name !== $slug, 10, 2 );

	// With another date than its last, WordPress would keep that for redirects.
	$dates   = rest_get_date_with_gmt( (string) ( $write['body']['date_gmt'] ?? '' ), true ) ?: array( '', '' );
	$blank   = array(
		'post_date'     => $dates[0],
		'post_date_gmt' => $dates[1],
		'post_type'     => $type->name,
		'post_status'   => 'auto-draft',
		'post_title'    => post_type_supports( $type->name, 'title' ) ? 'Auto Draft' : '',
		'post_name'     => $slug,
	);
	$post_id = wp_insert_post( $blank, true );
	if ( is_wp_error( $post_id ) ) {
		return $post_id;
	}
	add_post_meta( $post_id, KEY_META, $row->post_key );
	$is_bound = keys_query( "UPDATE {keys} SET post_id = %d, made = %d, stamp = '' WHERE post_key = %s AND version = %d", $post_id, $version, $row->post_key, $version );
	$no_twin  = $wpdb->prepare( "NOT EXISTS (SELECT 1 FROM (SELECT ID $named AND post_status <> 'auto-draft' AND ID > %d LIMIT 1) AS twin)", $newest );
	$answer   = $is_bound ? ( new Fenced_Save( $type, $post_id, $row, $version ) )->finish( $write, $no_twin ) : overtaken( $row->post_key );
	if ( is_wp_error( $answer ) ) {
		// A create that fails after its save has made the post all the same.
		return drop_unfinished( $post_id ) || ! get_post( $post_id ) ? $answer : write_refusal( 'half_done', $answer->get_error_message(), array( 'status' => 500 ) );
	}
	$stamp = $answer['pressrelay_keys']['stamp'] ?? SAVED;
	keys_query( 'UPDATE {keys} SET stamp = %s WHERE post_key = %s AND version = %d', $stamp, $row->post_key, $version );
	return $answer;
}

function core_request( $path, $write ) {
	$request = new \WP_REST_Request( 'POST', $path );
	$request->set_query_params( array( '_fields' => ( $write['fields'] ?? 'id' ) . ( empty( $write['shows_terms'] ) ? '' : ',_links,_embedded' ) ) );
	$request->set_header( 'Content-Type', 'application/json' );
	$request->set_body( wp_json_encode( (object) ( $write['body'] ?? array() ) ) );
	return $request;
}

/** A write to WordPress's own routes names its version too, since the plugin may be on when it lands. */
function refuse_late_plain_write( $result, $request ) {
	$named = 'GET' === $request->get_method() ? null : $request['pressrelay_version'];
	if ( null !== $result || ! is_string( $named ) || ! is_user_logged_in() || ! preg_match( '/^([0-9a-f]{32})-(\d+)$/D', $named, $parts ) ) {
		return $result;
	}
	$row = quietly( fn() => key_row( $parts[1] ) );
	return $row && (int) $row->version > (int) $parts[2] ? overtaken( $parts[1] ) : null;
}
