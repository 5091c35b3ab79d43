from kgwatch.edge.media import delete_unclaimed


def test_cleaning_up_after_a_crash_spares_claimed_media_and_a_users_own_files(tmp_path):
    kept = {"0123456789abcdef.jpg", "holiday.mp4"}
    for name in (*kept, "0123456789abcdef.mp4", ".0123456789ab.partial.mp4"):
        (tmp_path / name).touch()
    delete_unclaimed(tmp_path, {"media/0123456789abcdef.jpg"})
    assert {file.name for file in tmp_path.iterdir()} == kept
