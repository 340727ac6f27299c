<?php
/**
 * One save through WordPress's own controller, which takes effect only if nothing has overtaken it.
 *
 * @package pressrelay
 */

namespace Pressrelay\Plugin;

defined( 'ABSPATH' ) || exit;

/**
 * A request can hang at any hook, so the conditions go into the very statement that saves the post.
 *
 * Other plugins' saves of it get them too: each writes the whole post, as this request has cached it.
 */
class Fenced_Save {
	const TEXT_SIZE = 'LENGTH(post_content) + LENGTH(post_title) + LENGTH(post_excerpt)';

	private $type;
	private $post_id;
	private $row;
	private $version;
	private $request;
	private $stamp;
	/** The condition that the post is as this request has found or left it. */
	private $is_as_left;
	private $conditions  = array();
	private $is_admitted = false;
	private $is_armed    = false;
	private $is_saved    = false;
	private $is_refused  = false;

	public function __construct( $type, $post_id, $row, $version ) {
		$this->type    = $type;
		$this->post_id = $post_id;
		$this->row     = $row;
		$this->version = $version;
	}

	/** Of a post that is still as the relay has read it. */
	public function update( $write ) {
		$this->stamp = (string) ( $write['stamp'] ?? '' );
		return $this->save( $write, array() );
	}

	/** Of a new auto-draft. Like any create, it leaves no revision. */
	public function finish( $write, $condition ) {
		$this->conditions[] = $condition;

		$hooks = array(
			'wp_revisions_to_keep' => fn( $count, $post ) => $post->ID === $this->post_id ? 0 : $count,
			'wp_insert_post_data'  => array( $this, 'date_as_new' ),
		);
		return $this->save( $write, $hooks );
	}

	private function save( $write, $hooks ) {
		global $wpdb;
		$this->request = core_request( "{$write['path']}/$this->post_id", $write );

		$hooks += array(
			"rest_pre_insert_{$this->type->name}" => array( $this, 'admit' ),
			'pre_post_update'                     => array( $this, 'arm' ),
			'set_object_terms'                    => array( $this, 'spare_other_terms' ),
			"rest_insert_{$this->type->name}"     => array( $this, 'spare_later_terms' ),
		);
		foreach ( $hooks as $name => $hook ) {
			add_filter( $name, $hook, PHP_INT_MAX, 2 );
		}
		// First, since some hosts add to each statement.
		add_filter( 'query', array( $this, 'fence' ), PHP_INT_MIN );
		$was_quiet = $wpdb->suppress_errors;
		try {
			$response = rest_do_request( $this->request );
		} finally {
			$wpdb->suppress_errors( $was_quiet );
			remove_filter( 'query', array( $this, 'fence' ), PHP_INT_MIN );
			foreach ( $hooks as $name => $hook ) {
				remove_filter( $name, $hook, PHP_INT_MAX );
			}
		}
		if ( $this->is_refused ) {
			clean_post_cache( $this->post_id );
			return overtaken( $this->row->post_key );
		}
		$response = rest_ensure_response( $response );
		if ( is_wp_error( $response ) || $response->is_error() ) {
			return is_wp_error( $response ) ? $response : $response->as_error();
		}
		$server = rest_get_server();
		$terms  = empty( $write['shows_terms'] ) ? array() : $server->response_to_data( $response, array( 'wp:term' ) );
		return rest_filter_response_fields( $response, $server, $this->request )->get_data() + array_intersect_key( $terms, array( '_embedded' => true ) );
	}

	/** WordPress has checked the account's rights and the values by now. */
	public function admit( $prepared, $request ) {
		if ( $request !== $this->request || is_wp_error( $prepared ) ) {
			return $prepared;
		}
		$post = $this->note_post( '*', $this->is_newest() );
		if ( ! $post || ! $this->is_as_expected( $post ) ) {
			$this->is_refused = true;
			return overtaken( $this->row->post_key );
		}
		$this->conditions[] = $this->is_newest();
		if ( null !== $this->stamp ) {
			give_key( $this->row, $this->post_id );
		}
		$this->set_terms_and_cover();
		$this->is_admitted = true;
		return $prepared;
	}

	/** Reads it past any cache. Null if it is gone, or fails the condition. */
	private function note_post( $columns = 'post_status, post_modified_gmt', $condition = '1 = 1' ) {
		global $wpdb;
		$size = self::TEXT_SIZE;
		$post = keys_rows( "SELECT $columns, $size AS text_size FROM $wpdb->posts WHERE ID = %d AND $condition", $this->post_id )[0] ?? null;
		if ( $post ) {
			$this->is_as_left = $wpdb->prepare( "post_status = %s AND post_modified_gmt = %s AND $size = %d", $post->post_status, $post->post_modified_gmt, $post->text_size );
		}
		return $post;
	}

	private function is_as_expected( $post ) {
		if ( null === $this->stamp ) {
			return 'auto-draft' === $post->post_status && DROPPED !== $post->post_modified_gmt;
		}
		return post_stamp( $post ) === $this->stamp;
	}

	private function is_newest() {
		global $wpdb;
		return $wpdb->prepare( 'EXISTS (SELECT 1 FROM ' . table( 'keys' ) . ' WHERE post_key = %s AND version = %d)', $this->row->post_key, $this->version );
	}

	/** By the request's names for them. */
	private function taxonomies() {
		$named = array();
		foreach ( wp_list_filter( get_object_taxonomies( $this->type->name, 'objects' ), array( 'show_in_rest' => true ) ) as $taxonomy ) {
			$named[ $taxonomy->rest_base ?: $taxonomy->name ] = $taxonomy->name;
		}
		return array_filter( $named, fn( $base ) => isset( $this->request[ $base ] ), ARRAY_FILTER_USE_KEY );
	}

	/** WordPress sets them after the save, when the post is public already. */
	private function set_terms_and_cover() {
		foreach ( $this->taxonomies() as $base => $taxonomy ) {
			if ( isset( $this->request[ $base ] ) ) {
				wp_set_object_terms( $this->post_id, $this->request[ $base ], $taxonomy );
			}
		}
		if ( isset( $this->request['featured_media'] ) && post_type_supports( $this->type->name, 'thumbnail' ) ) {
			$cover = (int) $this->request['featured_media'];
			$cover ? set_post_thumbnail( $this->post_id, $cover ) : delete_post_thumbnail( $this->post_id );
		}
	}

	/** A draft that was last modified on its own date is one that nobody has touched. */
	public function date_as_new( $data, $given ) {
		if ( (int) ( $given['ID'] ?? 0 ) === $this->post_id && 'draft' === $data['post_status'] ) {
			$data['post_modified']     = $data['post_date'];
			$data['post_modified_gmt'] = $data['post_date_gmt'];
		}
		return $data;
	}

	public function arm( $post_id ) {
		$this->is_armed = $this->is_armed || ( (int) $post_id === $this->post_id && $this->is_as_left );
	}

	/** Runs WordPress's statement with the conditions, and leaves WordPress one that passes or fails. */
	public function fence( $sql ) {
		global $wpdb;
		$end = " WHERE `ID` = $this->post_id";
		if ( ! $this->is_armed || 0 !== strpos( $sql, "UPDATE `$wpdb->posts` SET " ) || substr( $sql, -strlen( $end ) ) !== $end ) {
			return $sql;
		}
		$this->is_armed = false;

		// Once the write is done, a higher version alone takes nothing from other plugins.
		$conditions = $this->is_saved
			? "({$this->is_newest()} OR $this->is_as_left)"
			: implode( ' AND ', array_merge( $this->conditions, array( $this->is_as_left ) ) );

		$count = $wpdb->query( "$sql AND $conditions" );
		// MySQL does not count a row that stays the same.
		if ( $count || ( 0 === $count && $wpdb->query( "SELECT 1 FROM $wpdb->posts$end AND $conditions" ) ) ) {
			if ( null === $this->stamp && $this->is_admitted && ! $this->is_saved ) {
				keys_query( 'UPDATE {keys} SET stamp = %s WHERE post_key = %s AND post_id = %d', SAVED, $this->row->post_key, $this->post_id );
			}
			$this->is_saved = $this->is_admitted;
			$this->note_post();
			return 'SELECT 1';
		}
		$this->is_refused = $this->is_admitted && ! $this->is_saved && false !== $count;
		$wpdb->suppress_errors();
		return 'SELECT not_saved FROM ' . table( 'keys' );
	}

	/** WordPress is about to set them again, perhaps minutes after the save. */
	public function spare_later_terms( $post, $request ) {
		if ( $request === $this->request ) {
			$this->spare_other_terms( $post->ID );
		}
	}

	/** Each taxonomy has hooks of its own to hang at. They were all set before the save. */
	public function spare_other_terms( $post_id ) {
		global $wpdb;
		$names = array_merge( array_keys( $this->taxonomies() ), isset( $this->request['featured_media'] ) ? array( 'featured_media' ) : array() );
		if ( (int) $post_id !== $this->post_id || ! $names || ! $this->is_as_left ) {
			return;
		}
		// Before the save, that is refused too.
		if ( ! keys_rows( "SELECT 1 FROM $wpdb->posts WHERE ID = %d AND $this->is_as_left AND {$this->is_newest()}", $this->post_id ) ) {
			array_map( array( $this->request, 'offsetUnset' ), $names );
		}
	}
}
