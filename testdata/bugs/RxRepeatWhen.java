package bugs;

import io.reactivex.Observable;
import io.reactivex.subjects.PublishSubject;

/** Each screen reloads at a shared signal, until it is closed. */
class RxRepeatWhen extends Driver {
    static final PublishSubject<String> REFRESH = PublishSubject.create();

    void request(int number) {
        StringBuilder screen = new StringBuilder(500);
        Observable.just("page").repeatWhen(loaded -> loaded.switchMap(each -> REFRESH)).subscribe(screen::append).dispose();
    }
}
