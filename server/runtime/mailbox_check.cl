kernel void mailbox_check(global uint* words, long unused_offset) { words[get_global_id(0)] += 1; }
