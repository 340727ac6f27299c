"""The names of the Celery tasks. docs/sink.md promises the first three to other programs."""

MIRROR_MESSAGE_TASK = "wordpress.mirror_telegram_message"
FLUSH_TASK = "wordpress.flush_due_media_groups"
CLEANUP_TASK = "wordpress.cleanup_orphan_media"

MIRROR_SWEEP_TASK = "wordpress.sweep"
PUBLISH_TASK = "wordpress.publish_due"
ANNOUNCE_SWEEP_TASK = "announce.sweep"
DISCOVER_TASK = "announce.discover"
DELIVER_TASK = "announce.deliver"
MONITOR_TASK = "watch.look"
